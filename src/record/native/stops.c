/*
 * Gets the stack of a running thread by ptrace. The thread is traced only from the tick until it
 * has stopped, and is let go as it was: no register is changed, and any signal is passed on.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "live/native/user_registers.h"
#include "record/native/sampler.h"

/* A stop that takes longer to come has waited for a processor, as the thread would have anyway. */
#define LONGEST_STOPPING_NS (200 * UINT64_C(1000))

enum { STACK_GROWTH = 32 * KIB, LARGEST_COPY = 4 * MIB };

static void set_interrupted(struct sampler *sampler, struct sampled_thread *thread, bool is) {
    sampler->interrupted += (size_t)is - thread->is_interrupted;
    thread->is_interrupted = is;
}

static bool request(struct sampler *sampler, struct sampled_thread *thread, struct look look) {
    if (!look.is_runnable || thread->is_interrupted)
        return true;
    if (ptrace(PTRACE_SEIZE, thread->who.tid, 0, 0) ||
        ptrace(PTRACE_INTERRUPT, thread->who.tid, 0, 0))
        return false;
    set_interrupted(sampler, thread, true);
    thread->pending.requested_ns = clock_now();
    sampler->ticks_with_stops += sampler->last_tick_with_stops != sampler->schedule.ticks + 1;
    sampler->last_tick_with_stops = sampler->schedule.ticks + 1;
    return true;
}

static void release(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns) {
    if (until_ns == UNKNOWN) /* otherwise it has called exec, and will still stop */
        set_interrupted(sampler, thread, false);
}

/* New code is looked up now too, since a brief process may be gone when its stack is unwound. */
static void copy_while_stopped(struct sampler *sampler, struct sampled_thread *thread,
                               const struct user_regs_struct *state) {
    struct map_view view = sampler_view(sampler, thread->process, thread->who.tid, clock_now());
    stack_memory_copy(&sampler->memory, thread->who.tid, state->rsp,
                      MIN(thread->stack_bytes, LARGEST_COPY) + STACK_GROWTH);
    if (!code_map_knows(view.map, state->rip))
        code_at(&view, state->rip, true);
}

/* The status is waitid()'s: the signal, and above it an event unless the stop is for that. */
static void answer(struct sampler *sampler, pid_t tid, int status) {
    uint64_t seen_ns = clock_now();
    struct sampled_thread *thread = thread_find(sampler, tid);
    struct user_regs_struct state;
    bool has_state =
        thread && thread->pending.times.count && !ptrace(PTRACE_GETREGS, tid, 0, &state);
    if (has_state)
        copy_while_stopped(sampler, thread, &state);
    if (ptrace(PTRACE_DETACH, tid, 0, status >> 8 ? 0L : (long)status)) {
        /* After an exec, the kernel wants to know that we have seen the thread's new id. */
        waitpid(tid, NULL, __WALL | WNOHANG | WUNTRACED);
        ptrace(PTRACE_DETACH, tid, 0, status >> 8 ? 0L : (long)status);
    }
    if (thread)
        set_interrupted(sampler, thread, false);
    if (!has_state)
        return;
    sampler->stops++;
    sampler->paused_ns +=
        clock_now() - MAX(thread->pending.requested_ns, seen_ns - LONGEST_STOPPING_NS);
    struct registers registers = registers_of(&state);
    capture_running(sampler, thread, &registers, is_64_bit_code(&state));
    pending_store(
        sampler, thread,
        (struct outcome){thread->pending.times.count, 0, pending_delay(sampler, thread, seen_ns)});
}

/* A stop is only looked at: once reaped, its signal would be lost if we were killed. */
void stops_serve(struct sampler *sampler) {
    struct launch *launch = &sampler->recording->run.launch;
    for (siginfo_t info = {0};
         !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) && info.si_pid;
         info.si_pid = 0) {
        if (info.si_code == CLD_TRAPPED)
            answer(sampler, info.si_pid, info.si_status);
        else if (info.si_pid == launch->pid && !launch->has_ended)
            launch_wait(launch, 0);
        else
            waitpid(info.si_pid, NULL, __WALL); /* so that its parent learns of its end */
    }
}

const struct stack_source stacks_by_stop = {request, .release = release};
