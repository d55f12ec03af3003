/* Why a traced thread has stopped. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>

struct stop {
    int event;  /* of ptrace, or 0 */
    int signal; /* that the thread is about to get, or 0 */
    bool is_suspension, is_syscall;
    bool is_interruption; /* by PTRACE_INTERRUPT, or at a new thread's start */
};

/* From the si_status that waitid() gives. */
static inline struct stop stop_of(int status) {
    enum { SYSCALL_STOP = SIGTRAP | 0x80 };
    int signal = status & 0xff;
    struct stop stop = {.event = status >> 8, .is_syscall = status == SYSCALL_STOP};
    stop.signal = stop.event || stop.is_syscall ? 0 : signal;
    stop.is_suspension = stop.event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    stop.is_interruption = stop.event == PTRACE_EVENT_STOP && signal == SIGTRAP;
    return stop;
}
