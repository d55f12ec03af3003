/* To the kernel a stop is a signal. Most calls then restart unseen, but some end early. */
#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "inject/native/tracer.h"
#include "live/inspect.h"
#include "live/process.h"

enum { FIRST_RESTART_CODE = 512, RESTART_CODES = 5 };

/* These can fail with EINTR, or do a part of their work, though no handler runs. */
static const uint64_t interruptible[] = {
    SYS_read,     SYS_readv,      SYS_recvfrom,        SYS_recvmsg,      SYS_recvmmsg,
    SYS_write,    SYS_writev,     SYS_sendto,          SYS_sendmsg,      SYS_sendmmsg,
    SYS_sendfile, SYS_splice,     SYS_copy_file_range, SYS_getrandom,    SYS_accept,
    SYS_accept4,  SYS_connect,    SYS_epoll_wait,      SYS_epoll_pwait,  SYS_epoll_pwait2,
    SYS_semop,    SYS_semtimedop, SYS_rt_sigtimedwait, SYS_io_getevents,
};

static bool is_device(pid_t tid, uint64_t fd) {
    char name[32];
    struct stat status;
    snprintf(name, sizeof name, "fd/%u", (unsigned)fd);
    return !stat(thread_path(tid, name).text, &status) && S_ISCHR(status.st_mode);
}

static uint64_t size_of_vector(pid_t tid, uint64_t address, uint64_t count) {
    struct iovec parts[IOV_MAX];
    size_t size = thread_read_memory(tid, address, parts, MIN(count, IOV_MAX) * sizeof *parts);
    uint64_t total = 0;
    for (size_t i = 0; i < size / sizeof *parts; i++)
        total += parts[i].iov_len;
    return total;
}

static uint64_t size_of_message(pid_t tid, uint64_t address) {
    struct msghdr message = {0};
    thread_read_memory(tid, address, &message, sizeof message);
    return size_of_vector(tid, (uint64_t)message.msg_iov, message.msg_iovlen);
}

/* What the call moves if nothing comes between, or 0 if it may well move less. */
static uint64_t whole_transfer(pid_t tid, const struct user_regs_struct *state) {
    switch (state->orig_rax) {
    case SYS_read:
        return is_device(tid, state->rdi) ? state->rdx : 0;
    case SYS_recvfrom:
        return state->r10 & MSG_WAITALL ? state->rdx : 0;
    case SYS_recvmsg:
        return state->rdx & MSG_WAITALL ? size_of_message(tid, state->rsi) : 0;
    case SYS_write:
    case SYS_sendto:
    case SYS_sendmmsg:
        return state->rdx;
    case SYS_writev:
        return size_of_vector(tid, state->rsi, state->rdx);
    case SYS_sendmsg:
        return size_of_message(tid, state->rsi);
    case SYS_getrandom:
        return state->rsi;
    case SYS_sendfile:
        return state->r10;
    case SYS_splice:
    case SYS_copy_file_range:
        return state->r8;
    default:
        return 0;
    }
}

bool call_was_cut(const struct held_thread *held) {
    int64_t result = (int64_t)held->state.rax;
    return (int64_t)held->state.orig_rax >= 0 &&
           (result == -EINTR ||
            (result > 0 && (uint64_t)result < whole_transfer(held->thread->tid, &held->state)));
}

bool call_will_restart(const struct held_thread *held) {
    return (int64_t)held->state.orig_rax >= 0 &&
           0 - held->state.rax - FIRST_RESTART_CODE < RESTART_CODES;
}

static uint64_t ignored_signals(pid_t tid) {
    uint64_t by_default = UINT64_C(1) << (SIGCHLD - 1) | UINT64_C(1) << (SIGURG - 1) |
                          UINT64_C(1) << (SIGWINCH - 1) | UINT64_C(1) << (SIGCONT - 1);
    return thread_number(tid, "status", "SigIgn", 16) |
           (by_default & ~thread_number(tid, "status", "SigCgt", 16));
}

bool signal_is_ignored(pid_t tid, int signal) {
    return ignored_signals(tid) >> (signal - 1) & 1;
}

/* A call that brings a mask of its own has the kernel put the old one back, which we would undo. */
void call_defer_signals(const struct held_thread *held, uint64_t number) {
    struct run_thread *thread = held->thread;
    bool can_be_cut = false;
    for (size_t i = 0; i < COUNT_OF(interruptible); i++)
        can_be_cut |= interruptible[i] == number;
    if (!can_be_cut ||
        ((number == SYS_epoll_pwait || number == SYS_epoll_pwait2) && held->state.r8) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof thread->own_mask, &thread->own_mask))
        return;
    uint64_t mask = thread->own_mask | ignored_signals(thread->tid);
    thread->has_own_mask = !ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof mask, &mask);
}

void call_restore_signals(struct run_thread *thread) {
    if (thread->has_own_mask)
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof thread->own_mask, &thread->own_mask);
    thread->has_own_mask = false;
}
