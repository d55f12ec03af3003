#include "live/native/waits.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "base/units.h"

static bool receives_without_timeout(pid_t pid, pid_t tid, uint64_t fd) {
    mode_t mode = descriptor_stat(tid, fd).st_mode;
    struct timeval timeout;
    if (!S_ISSOCK(mode)) /* a terminal or another device may have part of its answer, or a timer */
        return !S_ISCHR(mode) && !S_ISBLK(mode);
    return descriptor_socket_option(pid, fd, SO_RCVTIMEO, &timeout, sizeof timeout) &&
           !timerisset(&timeout);
}

bool wait_restarts_unseen(pid_t pid, pid_t tid, const struct blocked *blocked) {
    const uint64_t *arguments = blocked->arguments;
    switch (blocked->call) {
    case -1:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_fsync:
    case SYS_fdatasync:
        return true;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0;
    case SYS_epoll_pwait2:
        return !arguments[3];
    case SYS_rt_sigtimedwait:
        return !arguments[2];
    case SYS_recvfrom:
        return !(arguments[3] & MSG_WAITALL) && receives_without_timeout(pid, tid, arguments[0]);
    case SYS_recvmsg:
        return !(arguments[2] & MSG_WAITALL) && receives_without_timeout(pid, tid, arguments[0]);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return receives_without_timeout(pid, tid, arguments[0]);
    case SYS_write:
    case SYS_writev:
    case SYS_pread64:
    case SYS_pwrite64:
        return S_ISREG(descriptor_stat(tid, arguments[0]).st_mode);
    default:
        return false;
    }
}

bool wait_restart(struct user_regs_struct *state, uint64_t waited_ns) {
    long call = (long)state->orig_rax;
    /* close() is the one call that has done its work when it fails so. */
    if (call < 0 || call == SYS_close || (long)state->rax != -EINTR)
        return false;
    state->rax = (uint64_t)-ERESTARTNOHAND;
    /* The C library loads this register anew for each call, so it need not be put back. */
    int timeout_ms = (int)state->r10;
    if ((call == SYS_epoll_wait || call == SYS_epoll_pwait) && timeout_ms > 0)
        state->r10 = (uint64_t)timeout_ms - MIN((uint64_t)timeout_ms, waited_ns / NS_PER_MS);
    return true;
}
