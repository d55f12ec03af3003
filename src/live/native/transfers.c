#include "live/native/transfers.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/native/waits.h"
#include "live/process.h"

enum { SYSCALL_BYTES = 2, MEMORY_DEVICES = 1 /* /dev/zero and /dev/urandom */ };

/* Points a plain call at the first part of a vector that is not done. */
static bool aim_at_vector(pid_t tid, uint64_t address, uint64_t count, uint64_t done,
                          struct user_regs_struct *piece) {
    struct iovec parts[UIO_MAXIOV];
    count = thread_read_memory(tid, address, parts, MIN(count, UIO_MAXIOV) * sizeof *parts) /
            sizeof *parts;
    for (size_t i = 0; i < count; done -= parts[i++].iov_len) {
        piece->rsi = (uint64_t)parts[i].iov_base + done;
        piece->rdx = parts[i].iov_len - done;
        if (done < parts[i].iov_len)
            return true;
    }
    return false;
}

/* The registers for the next call. False if nothing is left, or it is no call that transfers. */
static bool plan_piece(pid_t tid, const struct user_regs_struct *cut,
                       struct user_regs_struct *piece) {
    uint64_t done = cut->rax;
    struct msghdr message;
    *piece = *cut;
    piece->rip -= SYSCALL_BYTES;
    piece->rax = cut->orig_rax;
    piece->orig_rax = UINT64_MAX;
    switch (cut->orig_rax) {
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
        piece->rsi += done;
        piece->rdx -= done;
        return done < cut->rdx;
    case SYS_getrandom:
        piece->rdi += done;
        piece->rsi -= done;
        return done < cut->rsi;
    case SYS_writev:
        piece->rax = SYS_write;
        return aim_at_vector(tid, cut->rsi, cut->rdx, done, piece);
    case SYS_sendmsg:
        piece->rax = SYS_sendto;
        piece->r10 = cut->rdx;
        piece->r8 = piece->r9 = 0;
        return thread_read_memory(tid, cut->rsi, &message, sizeof message) == sizeof message &&
               aim_at_vector(tid, (uint64_t)message.msg_iov, message.msg_iovlen, done, piece);
    default:
        return false;
    }
}

/* Whether only a signal, or an error that would come again, makes such a call come back short. */
static bool would_have_gone_on(pid_t pid, pid_t tid, const struct user_regs_struct *piece) {
    uint64_t fd = piece->rdi;
    uint64_t flags = piece->r10;
    struct stat file;
    int type = 0;
    switch (piece->rax) {
    case SYS_getrandom:
        return true;
    case SYS_read:
        file = descriptor_stat(tid, fd);
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
               minor(file.st_rdev) < 10;
    case SYS_write:
        return descriptor_is_blocking(tid, fd) && !S_ISREG(descriptor_stat(tid, fd).st_mode);
    case SYS_sendto:
        return !(flags & (MSG_DONTWAIT | MSG_FASTOPEN | MSG_ZEROCOPY)) &&
               descriptor_is_blocking(tid, fd);
    default:
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
               descriptor_is_blocking(tid, fd) &&
               descriptor_socket_option(pid, fd, SO_TYPE, &type, sizeof type) &&
               type == SOCK_STREAM;
    }
}

/* Such a signal reaches only a thread that is traced. */
static bool is_ignored(pid_t tid, int signal) {
    bool by_default =
        signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    return by_default ? !thread_has_signal(tid, "SigCgt", signal)
                      : thread_has_signal(tid, "SigIgn", signal);
}

struct transfer *transfer_resume(struct transfers *transfers, pid_t pid, pid_t tid,
                                 const struct user_regs_struct *state, int signal) {
    struct user_regs_struct piece;
    char code[SYSCALL_BYTES];
    if ((long)state->rax <= 0 || !plan_piece(tid, state, &piece) ||
        !would_have_gone_on(pid, tid, &piece) || (signal && !is_ignored(tid, signal)) ||
        !thread_read_memory(tid, piece.rip, code, sizeof code) ||
        memcmp(code, "\x0f\x05", sizeof code) != 0)
        return NULL;
    for (struct transfer *slot = transfers->slots; slot < transfers->slots + MOST_TRANSFERS;
         slot++) {
        if (slot->tid)
            continue;
        slot->cut = *state;
        slot->piece = piece;
        slot->is_in_piece = false;
        slot->tid = tid;
        ptrace(PTRACE_SETREGS, tid, 0, &piece);
        return slot;
    }
    return NULL;
}

static bool is_in_piece(const struct transfer *transfer, const struct user_regs_struct *now) {
    const struct user_regs_struct *piece = &transfer->piece;
    return now->rsp == piece->rsp && now->rdi == piece->rdi && now->rsi == piece->rsi &&
           now->rdx == piece->rdx && (now->rip == piece->rip || now->rip == transfer->cut.rip);
}

static bool goes_on(struct transfer *transfer) {
    transfer->is_in_piece = !transfer->is_in_piece;
    if (transfer->is_in_piece)
        return true;
    struct user_regs_struct now = {0};
    struct user_regs_struct cut = transfer->cut;
    struct user_regs_struct next;
    ptrace(PTRACE_GETREGS, transfer->tid, 0, &now);
    cut.rax += now.rax;
    bool is_whole = now.rax == (cut.orig_rax == SYS_getrandom ? now.rsi : now.rdx);
    if (!is_whole || !plan_piece(transfer->tid, &cut, &next))
        return false;
    transfer->cut = cut;
    transfer->piece = next;
    ptrace(PTRACE_SETREGS, transfer->tid, 0, &next);
    return true;
}

struct transfer *transfer_take_stop(struct transfer *transfer, bool is_syscall) {
    if (!transfer || (is_syscall && goes_on(transfer)))
        return transfer;
    transfer_end(transfer);
    return NULL;
}

void transfer_end(struct transfer *transfer) {
    struct user_regs_struct now;
    struct user_regs_struct result = transfer->cut;
    if (!ptrace(PTRACE_GETREGS, transfer->tid, 0, &now) && is_in_piece(transfer, &now)) {
        if (now.rip == result.rip && (long)now.rax > 0)
            result.rax += now.rax;
        ptrace(PTRACE_SETREGS, transfer->tid, 0, &result);
    }
    transfer->tid = 0;
}

void transfers_rescue(void *transfers) {
    enum { TRIES = 2000, RETRY_US = 500 };
    struct transfer *slots = ((struct transfers *)transfers)->slots;
    for (struct transfer *slot = slots; slot < slots + MOST_TRANSFERS; slot++) {
        pid_t tid = slot->tid;
        int status = 0;
        /* The tracer's files are closed a moment before it lets go. */
        for (int i = 0; tid && i < TRIES && ptrace(PTRACE_SEIZE, tid, 0, 0) && thread_state(tid);
             i++)
            usleep(RETRY_US);
        if (!tid || ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, &status, __WALL) != tid)
            continue;
        transfer_end(slot);
        ptrace(PTRACE_DETACH, tid, 0, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
    }
}
