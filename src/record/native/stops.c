/* Answers each stop of a traced thread so that it goes on as if it were not traced. */
#include "live/signals.h"
#include "record/native/sampler.h"

/* A stop that takes longer to come has waited for a processor, as the thread would have anyway. */
#define LONGEST_STOPPING_NS (200 * UINT64_C(1000))

enum { FIRST_LIBC_SIGNAL = 32, LAST_LIBC_SIGNAL = 33 };

bool stops_request(struct sampler *sampler, struct sampled_thread *thread) {
    if (!thread->is_interrupted && tracee_interrupt(&sampler->tracer, &thread->tracee))
        thread_set_interrupted(sampler, thread, true);
    return thread->is_interrupted;
}

static void take_signal(struct sampler *sampler, struct sampled_thread *thread, int signal) {
    uint64_t now_ns = clock_now();
    if (thread->tracee.detaches || (signal >= FIRST_LIBC_SIGNAL && signal <= LAST_LIBC_SIGNAL))
        return;
    entry_queue_add(&sampler->queue,
                    (struct entry){live_run_time(&sampler->recording->run, now_ns),
                                   .type = TRACEMILL_SIGNAL, .who = thread->who, .number = signal});
    /* Each SIGCHLD follows a fork, which costs more. */
    thread->tracee.detaches = signal != SIGCHLD && signals_are_too_many(&thread->signal_debt_ns);
    if (!thread->tracee.detaches)
        return;
    tracee_rescan(&sampler->tracer, &thread->tracee);
    entry_queue_warn(
        &sampler->queue,
        "%s gets too many signals to stop for each, so not all are in the trace; it is "
        "sampled as before",
        thread->who.process);
}

static void repair_call(struct sampler *sampler, struct sampled_thread *thread, int signal) {
    uint64_t now_ns = clock_now();
    uint64_t timeslices = signal ? thread_timeslices(&thread->files) : 0;
    bool is_same_wait = thread->timeslices_at_wait && timeslices == thread->timeslices_at_wait + 1;
    if (tracer_repair_call(&sampler->tracer, is_same_wait ? now_ns - thread->wait_seen_ns : 0)) {
        thread->timeslices_at_wait = timeslices + (timeslices > 0);
        thread->wait_seen_ns = now_ns;
    }
}

static void count_pause(struct sampler *sampler, const struct sampled_thread *thread,
                        uint64_t seen_ns) {
    if (thread->is_interrupted && thread->pending_state == DETAIL_RUNNING) {
        sampler->stops++;
        sampler->paused_ns +=
            clock_now() - MAX(thread->interrupted_ns, seen_ns - LONGEST_STOPPING_NS);
    }
}

void stops_answer(struct tracer *tracer, struct ptrace_stop *stop) {
    struct sampler *sampler = (struct sampler *)tracer;
    struct sampled_thread *thread = sampled_thread_of(stop->tracee);
    if (stop->signal)
        take_signal(sampler, thread, stop->signal);
    if (stop_may_cut_call(stop) && is_64_bit_code(&stop->state))
        repair_call(sampler, thread, stop->signal);
    /* During a transfer the registers are ours, and the stack is that of its start. */
    bool captures = stop->has_state && (thread->tracee.transfer ? stop->kind != STOP_SYSTEM_CALL
                                                                : thread->pending.count > 0);
    bool has_copy = captures && capture_before_resuming(sampler, thread, &stop->state);
    tracer_resume(tracer);
    count_pause(sampler, thread, stop->seen_ns);
    if (has_copy)
        capture_after_resuming(sampler, thread, &stop->state);
    thread->is_suspended = stop->kind == STOP_GROUP;
    if (stop->has_state)
        capture_emit(sampler, thread,
                     thread->is_suspended ? DETAIL_WAITING : thread->pending_state);
    thread_set_interrupted(sampler, thread, false);
    thread->timeslices_at_sample = 0;
}
