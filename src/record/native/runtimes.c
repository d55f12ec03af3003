#include "record/native/runtimes.h"

enum go_boundary go_boundary_at(const struct frame *frame) {
    static const char *const starts[] = {"goexit", "mstart", "rt0_go", "mcall", "clone", NULL};
    static const char *const switches[] = {"systemstack", "morestack", "asmcgocall",
                                           "nanotime1",   "walltime",  NULL};
    struct span name = pool_span(frame->function);
    span_take_suffix(&name, ".abi0");
    if (span_is(name, "time.now"))
        return GO_STACK_SWITCHES;
    return !span_take(&name, "runtime.") ? GO_ON
           : span_is_any(name, starts)   ? GO_STACK_STARTS
           : span_is_any(name, switches) ? GO_STACK_SWITCHES
                                         : GO_ON;
}

/* An object is named where each waiter sleeps on a futex of its own. */
static const struct runtime_lock {
    const char *start, *end, *object;
} locks[] = {
    {"ObjectMonitor::enter", "", "Java monitor"},
    {"ObjectMonitor::EnterI", "", "Java monitor"},
    {"ObjectMonitor::reenter", "", "Java monitor"},
    {"ObjectMonitor::ReenterI", "", "Java monitor"},
    {"take_gil", "take_gil", "Python's global interpreter lock"},
    {"runtime.lock2", "runtime.lock2", NULL},
    {"std::sys", "::lock_contended", NULL},
    {"std::sys", "::read_contended", NULL},
    {"std::sys", "::write_contended", NULL},
};

bool waits_for_runtime_lock(const struct frame *const *frames, size_t count, const char **object) {
    enum { DEEPEST = 12 };
    for (size_t i = 0; i < MIN(count, DEEPEST); i++) {
        struct span name = pool_span(frames[i] ? frames[i]->function : NULL);
        for (const struct runtime_lock *lock = locks; lock < locks + COUNT_OF(locks); lock++) {
            *object = lock->object;
            if (span_starts(name, lock->start) && span_ends(name, lock->end))
                return true;
        }
    }
    return false;
}

size_t frames_of_rescheduling(const struct frame *const *frames, size_t count) {
    static const char *const schedulers[] = {"__schedule", "schedule", "preempt_schedule",
                                             "__cond_resched", NULL};
    static const char *const interrupts[] = {"asm_sysvec_", "asm_common_interrupt", NULL};
    static const char *const exits[] = {"irqentry_exit", "exit_to_user_mode", NULL};
    bool is_leaving = count && frames[0] && span_starts_any(pool_span(frames[0]->function), exits);
    size_t own = 0;
    for (size_t i = 0; i < count && frames[i]; i++) {
        struct span name = pool_span(frames[i]->function);
        if (span_starts_any(name, interrupts))
            return own || is_leaving ? i + 1 : 0;
        if (span_is_any(name, schedulers) || span_starts(name, "preempt_schedule_"))
            own = i + 1;
    }
    return own;
}
