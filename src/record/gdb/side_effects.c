#include "record/gdb/side_effects.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "live/inspect.h"

#ifndef SYS_epoll_wait
#define SYS_epoll_wait SYS_epoll_pwait
#endif

#define ADVICE "; where it can, the native engine samples without that"

/* "-1  shlib events  keep y  0x00007ffff7fcc060 <_dl_debug_state> inf 1" */
void side_effects_learn(struct side_effects *effects, struct target *target) {
    effects->convention = convention_of(target);
    effects->loader_breakpoints.count = 0;
    struct span text = target_console(target, 0, "maintenance info breakpoints");
    for (struct span line; span_split(text, "\n", &line, &text);) {
        uint64_t address = 0;
        if (span_split(line, " shlib events ", NULL, &line) &&
            span_split(line, " 0x", NULL, &line) && span_take_hex(&line, &address))
            VECTOR_PUSH(&effects->loader_breakpoints, address);
    }
}

static bool read_result(const struct side_effects *effects, struct target *target, uint64_t thread,
                        uint64_t *result) {
    return effects->convention.integer &&
           target_register(target, thread, 0, effects->convention.integer, result);
}

/* On x86-64 the kernel restarts a call whose result is made to say so, with its whole timeout. */
static void take_wait(struct side_effects *effects, struct target *target, uint64_t thread,
                      bool is_endless) {
    uint64_t result = 0;
    if (is_endless && span_is(span_of(effects->convention.integer), "rax")) {
        gdb_send(&target->gdb,
                 "-data-evaluate-expression --language c --thread %" PRIu64
                 " \"$rax == %d && ($rax = %d)\"",
                 thread, -EINTR, -ERESTARTNOHAND);
    } else if (!effects->has_cut_wait && read_result(effects, target, thread, &result) &&
               (int)result == -EINTR) {
        effects->has_cut_wait = true;
        target_warn(target,
                    "stopping the program made a wait such as epoll_wait fail with EINTR" ADVICE);
    }
}

static void take_write(struct side_effects *effects, struct target *target, uint64_t thread,
                       pid_t tid, const struct blocked *call) {
    uint64_t result = 0;
    if (effects->has_cut_write || !descriptor_is_blocking(tid, call->arguments[0]) ||
        !read_result(effects, target, thread, &result) || !result || result >= call->arguments[2])
        return;
    effects->has_cut_write = true;
    target_warn(target, "stopping the program made a blocking write come back short" ADVICE);
}

void side_effects_of_stop(struct side_effects *effects, struct target *target) {
    for (size_t i = 0; !target->program->remote && i < target->threads.count; i++) {
        uint64_t thread = target->threads.items[i].number;
        const struct mi_thread *known = mi_session_thread(&target->session, thread);
        struct thread_files files = thread_files_for(known ? (pid_t)known->lwp : 0);
        struct blocked call = {.call = -1};
        thread_activity(&files, &call);
        thread_files_close(&files);
        if (call.call == SYS_epoll_wait || call.call == SYS_epoll_pwait)
            take_wait(effects, target, thread, (int)call.arguments[3] < 0);
        else if (call.call == SYS_rt_sigtimedwait)
            take_wait(effects, target, thread, !call.arguments[2]);
        else if (call.call == SYS_write || call.call == SYS_sendto)
            take_write(effects, target, thread, files.tid, &call);
    }
}

bool is_held_by_gdb(const struct side_effects *effects, const struct stack *stack) {
    VECTOR_EACH (address, &effects->loader_breakpoints) {
        if (stack && stack->frame->address == *address)
            return true;
    }
    return false;
}

const struct stack *without_starting_handler(struct target *target, const struct stack *stack) {
    const struct stack *handler = stack;
    while (handler && handler->caller && handler->caller->frame->address == stack->frame->address)
        handler = handler->caller; /* past what is inlined there */
    if (!handler || !handler->caller || !handler->caller->caller ||
        !span_is(pool_span(handler->caller->frame->function), SIGNAL_FRAME))
        return stack;
    struct span place = target_console(target, 0, "info symbol 0x%" PRIx64, stack->frame->address);
    return span_split(place, " in section ", &place, NULL) && !span_contains(place, " + ")
               ? handler->caller->caller
               : stack;
}

void side_effects_free(struct side_effects *effects) {
    VECTOR_FREE(&effects->loader_breakpoints);
}
