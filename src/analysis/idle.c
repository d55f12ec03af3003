/* What counts as idle. docs/analyzing.md describes the rule. */
#include "analysis/filter.h"

/* Symbian, Linux, FreeRTOS and Zephyr. With several CPUs, the name ends in the CPU's number. */
static bool is_idle_thread(struct span name) {
    static const char *const names[] = {"Null", "NULL", "swapper", "IDLE", "idle", NULL};
    while (name.size && strchr("0123456789/ ", name.data[name.size - 1]))
        name.size--;
    return span_is_any(name, names);
}

/* The C library has many names for each call: __GI___poll, __libc_accept, poll@GLIBC_2.2.5. */
static struct span plain_name(struct span name) {
    span_split(name, "@", &name, NULL);
    while (span_take(&name, "_") || span_take(&name, "GI_") || span_take(&name, "libc_"))
        continue;
    return name;
}

static bool is_wait(struct span name) {
    static const char *const calls[] = {"poll",
                                        "ppoll",
                                        "select",
                                        "pselect",
                                        "epoll_wait",
                                        "epoll_pwait",
                                        "epoll_pwait2",
                                        "accept",
                                        "accept4",
                                        "sleep",
                                        "usleep",
                                        "nanosleep",
                                        "clock_nanosleep",
                                        "pause",
                                        "sigwait",
                                        "sigwaitinfo",
                                        "sigtimedwait",
                                        "sigsuspend",
                                        "wait4",
                                        "waitpid",
                                        "waitid",
                                        "io_getevents",
                                        "pthread_join",
                                        "pthread_clockjoin_ex",
                                        "sem_wait",
                                        "sem_timedwait",
                                        "do_futex_wait",
                                        "pthread_cond_wait",
                                        "pthread_cond_timedwait",
                                        "NKern::Idle()",
                                        NULL};
    return span_is_any(name, calls) || span_starts(name, "futex_abstimed_wait") ||
           span_starts(name, "futex_wait_cancelable");
}

/* What a waiting call may be stopped in. */
static bool is_system_call_stub(struct span name) {
    return span_is(name, "kernel_vsyscall") || span_is(name, "syscall") ||
           span_contains(name, "syscall_cancel") || span_is(name, "do_syscall");
}

bool sample_is_idle(const struct detail *sample) {
    if (sample->thread && is_idle_thread(pool_span(sample->thread->name)))
        return true;
    for (const struct stack *stack = sample->stack; stack; stack = stack->caller) {
        struct span name = plain_name(pool_span(stack->frame->function));
        if (!is_system_call_stub(name))
            return is_wait(name);
    }
    return false;
}
