/* What a thread waits for, from the system call that it is in and what its descriptors are. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/process.h"
#include "record/native/sampler.h"

enum { LARGEST_POLL_SET = 8 };

static struct proc_path descriptor_path(pid_t tid, const char *folder, uint64_t fd) {
    char name[32];
    snprintf(name, sizeof name, "%s/%u", folder, (unsigned)fd);
    return thread_path(tid, name);
}

/* Adds its path, or such as "pipe:[9]". It asks no server: that may be what the thread waits for.
 */
static struct statx add_descriptor(struct buffer *object, pid_t tid, uint64_t fd) {
    struct proc_path link = descriptor_path(tid, "fd", fd);
    char target[PATH_MAX];
    ssize_t size = readlink(link.text, target, sizeof target);
    struct statx status;
    buffer_add(object, target, (size_t)MAX(size, 0));
    return size > 0 && target[0] == '/' &&
                   !statx(AT_FDCWD, link.text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status)
               ? status
               : (struct statx){0};
}

static tracemill_wait_kind transfer(struct sampled_thread *thread, uint64_t fd,
                                    tracemill_wait_kind kind) {
    mode_t mode = add_descriptor(&thread->sleep.reason.object, thread->who.tid, fd).stx_mode;
    struct span path = buffer_span(&thread->sleep.reason.object);
    bool is_kernels = span_starts(path, "/proc/") || span_starts(path, "/sys/");
    return (S_ISREG(mode) && !is_kernels) || S_ISBLK(mode) ? TRACEMILL_WAIT_DISK : kind;
}

/* Between two descriptors, a file's side sleeps uninterruptibly and a pipe's or socket's does not.
 */
static tracemill_wait_kind copy(struct sampled_thread *thread, uint64_t from, uint64_t to) {
    struct buffer *object = &thread->sleep.reason.object;
    bool reads_file = transfer(thread, from, TRACEMILL_WAIT_READ) == TRACEMILL_WAIT_DISK;
    bool is_at_disk = thread_state(thread->who.tid) == 'D';
    if (reads_file && is_at_disk)
        return TRACEMILL_WAIT_DISK;
    object->size = 0;
    tracemill_wait_kind writing = transfer(thread, to, TRACEMILL_WAIT_WRITE);
    if (reads_file || (writing == TRACEMILL_WAIT_DISK && is_at_disk))
        return writing;
    object->size = 0;
    return writing == TRACEMILL_WAIT_DISK ? transfer(thread, from, TRACEMILL_WAIT_READ)
                                          : TRACEMILL_WAIT_OTHER;
}

static tracemill_wait_kind file_lock(struct sampled_thread *thread, uint64_t fd) {
    struct wait_reason *reason = &thread->sleep.reason;
    buffer_add_text(&reason->object, "file lock ");
    reason->place = add_descriptor(&reason->object, thread->who.tid, fd).stx_ino;
    reason->source = HOLDER_OF_FILE;
    reason->recheck_ns = clock_now();
    return TRACEMILL_WAIT_LOCK;
}

static bool is_socket(struct sampler *sampler, pid_t tid, int fd) {
    sampler->scratch.size = 0;
    add_descriptor(&sampler->scratch, tid, (uint64_t)fd);
    return span_starts(buffer_span(&sampler->scratch), "socket:");
}

/*
 * A program that does not block in write() waits here instead. That is a write if nothing else is
 * awaited but such pipes and signals as serve to wake it.
 */
static tracemill_wait_kind poll_set(struct sampler *sampler, struct sampled_thread *thread,
                                    const struct pollfd *fds, size_t count) {
    const struct pollfd *output = NULL;
    for (size_t i = 0; i < count; i++)
        if (fds[i].fd >= 0 && (fds[i].events & (POLLIN | POLLOUT)) == POLLOUT)
            output = &fds[i];
    for (size_t i = 0; output && i < count; i++)
        if (fds[i].events & POLLIN && is_socket(sampler, thread->who.tid, fds[i].fd))
            output = NULL;
    if (output || count == 1)
        add_descriptor(&thread->sleep.reason.object, thread->who.tid,
                       (uint64_t)(output ? output : fds)->fd);
    return output ? TRACEMILL_WAIT_WRITE : TRACEMILL_WAIT_POLL;
}

static tracemill_wait_kind poll_list(struct sampler *sampler, struct sampled_thread *thread,
                                     uint64_t address, uint64_t count) {
    struct pollfd fds[LARGEST_POLL_SET];
    if (!count)
        return TRACEMILL_WAIT_SLEEP;
    size_t size = count * sizeof *fds;
    return count <= COUNT_OF(fds) && thread_read_memory(thread->who.tid, address, fds, size) == size
               ? poll_set(sampler, thread, fds, count)
               : TRACEMILL_WAIT_POLL;
}

/* Its fdinfo has a line "tfd: 5 events: 19 data: ..." for each, with poll()'s bits. */
static tracemill_wait_kind poll_kept_set(struct sampler *sampler, struct sampled_thread *thread,
                                         int fd) {
    struct wait_reason *reason = &thread->sleep.reason;
    struct pollfd fds[LARGEST_POLL_SET];
    size_t count = 0;
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    if (reason->large_poll_set == fd + 1 || !thread_read(thread->who.tid, name, &sampler->scratch))
        return TRACEMILL_WAIT_POLL;
    bool awaits_output = false;
    for (struct span rest = buffer_span(&sampler->scratch);
         span_split(rest, "\ntfd:", NULL, &rest);) {
        uint64_t member = 0;
        uint64_t events = 0;
        span_take_blanks(&rest);
        span_to_decimal(span_take_word(&rest), &member);
        span_take_word(&rest);
        span_take_hex(&rest, &events);
        if (count == COUNT_OF(fds)) {
            reason->large_poll_set = fd + 1;
            return TRACEMILL_WAIT_POLL;
        }
        /* With edges, a program asks for everything once, whatever it waits for. */
        events &= events & EPOLLET ? POLLIN : POLLIN | POLLOUT;
        fds[count++] = (struct pollfd){(int)member, (short)events, 0};
        awaits_output |= events == POLLOUT;
    }
    return awaits_output ? poll_set(sampler, thread, fds, count) : TRACEMILL_WAIT_POLL;
}

static tracemill_wait_kind select_kind(const uint64_t *arguments) {
    if (!(int)arguments[0] || !(arguments[1] | arguments[2] | arguments[3]))
        return TRACEMILL_WAIT_SLEEP;
    return !arguments[1] && arguments[2] ? TRACEMILL_WAIT_WRITE : TRACEMILL_WAIT_POLL;
}

/* What a call's first argument is, where that tells more. */
enum detail_of_call { NO_DETAIL, OF_DESCRIPTOR, IF_UNINTERRUPTIBLE };

struct known_call {
    tracemill_wait_kind kind;
    enum detail_of_call detail;
};

#define READS                                                                                      \
    { TRACEMILL_WAIT_READ, OF_DESCRIPTOR }
#define WRITES                                                                                     \
    { TRACEMILL_WAIT_WRITE, OF_DESCRIPTOR }
#define ACCEPTS                                                                                    \
    { TRACEMILL_WAIT_POLL, OF_DESCRIPTOR }
#define SYNCS                                                                                      \
    { TRACEMILL_WAIT_DISK, OF_DESCRIPTOR }
#define USES_FILES                                                                                 \
    { TRACEMILL_WAIT_DISK, IF_UNINTERRUPTIBLE }
#define ONLY(kind)                                                                                 \
    { TRACEMILL_WAIT_##kind, NO_DETAIL }

/* clang-format off */
static const struct known_call known_calls[] = {
    [SYS_read] = READS, [SYS_readv] = READS, [SYS_pread64] = READS, [SYS_preadv] = READS,
    [SYS_preadv2] = READS, [SYS_recvfrom] = READS, [SYS_recvmsg] = READS, [SYS_recvmmsg] = READS,
    [SYS_mq_timedreceive] = ONLY(READ), [SYS_msgrcv] = ONLY(READ),

    [SYS_write] = WRITES, [SYS_writev] = WRITES, [SYS_pwrite64] = WRITES, [SYS_pwritev] = WRITES,
    [SYS_pwritev2] = WRITES, [SYS_sendto] = WRITES, [SYS_sendmsg] = WRITES, [SYS_sendmmsg] = WRITES,
    [SYS_connect] = WRITES, [SYS_mq_timedsend] = ONLY(WRITE), [SYS_msgsnd] = ONLY(WRITE),

    [SYS_fsync] = SYNCS, [SYS_fdatasync] = SYNCS, [SYS_sync_file_range] = SYNCS,
    [SYS_syncfs] = SYNCS, [SYS_fallocate] = SYNCS, [SYS_ftruncate] = SYNCS,
    [SYS_getdents64] = SYNCS, [SYS_readahead] = SYNCS,
    [SYS_sync] = ONLY(DISK), [SYS_msync] = ONLY(DISK),

    [SYS_open] = USES_FILES, [SYS_openat] = USES_FILES, [SYS_creat] = USES_FILES,
    [SYS_stat] = USES_FILES, [SYS_lstat] = USES_FILES, [SYS_newfstatat] = USES_FILES,
    [SYS_statx] = USES_FILES, [SYS_access] = USES_FILES, [SYS_truncate] = USES_FILES,
    [SYS_rename] = USES_FILES, [SYS_renameat] = USES_FILES, [SYS_renameat2] = USES_FILES,
    [SYS_unlink] = USES_FILES, [SYS_unlinkat] = USES_FILES, [SYS_rmdir] = USES_FILES,
    [SYS_mkdir] = USES_FILES, [SYS_mkdirat] = USES_FILES,

    [SYS_accept] = ACCEPTS, [SYS_accept4] = ACCEPTS,
    [SYS_io_getevents] = ONLY(POLL), [SYS_io_uring_enter] = ONLY(POLL),

    [SYS_nanosleep] = ONLY(SLEEP), [SYS_clock_nanosleep] = ONLY(SLEEP), [SYS_pause] = ONLY(SLEEP),
    [SYS_rt_sigsuspend] = ONLY(SLEEP), [SYS_rt_sigtimedwait] = ONLY(SLEEP),

    [SYS_wait4] = ONLY(CHILD), [SYS_waitid] = ONLY(CHILD), [SYS_vfork] = ONLY(CHILD),
};
/* clang-format on */

static tracemill_wait_kind kind_from_table(struct sampled_thread *thread,
                                           const struct blocked *blocked) {
    struct known_call known = {0};
    if ((size_t)blocked->call < COUNT_OF(known_calls))
        known = known_calls[blocked->call];
    if (known.detail == OF_DESCRIPTOR)
        return transfer(thread, blocked->arguments[0], known.kind);
    return !known.kind ||
                   (known.detail == IF_UNINTERRUPTIBLE && thread_state(thread->who.tid) != 'D')
               ? TRACEMILL_WAIT_OTHER
               : known.kind;
}

static tracemill_wait_kind kind_of(struct sampler *sampler, struct sampled_thread *thread,
                                   const struct blocked *blocked) {
    const uint64_t *arguments = blocked->arguments;
    switch (blocked->call) {
    case SYS_futex:
        return futex_describe(sampler, thread, blocked);
    case SYS_poll:
    case SYS_ppoll:
        return poll_list(sampler, thread, arguments[0], (unsigned)arguments[1]);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return poll_kept_set(sampler, thread, (int)arguments[0]);
    case SYS_select:
    case SYS_pselect6:
        return select_kind(arguments);
    case SYS_sendfile:
        return copy(thread, arguments[1], arguments[0]);
    case SYS_splice:
    case SYS_copy_file_range:
        return copy(thread, arguments[0], arguments[2]);
    case SYS_flock:
        return file_lock(thread, arguments[0]);
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW
                   ? file_lock(thread, arguments[0])
                   : TRACEMILL_WAIT_OTHER;
    case SYS_clone:
        return arguments[0] & CLONE_VFORK ? TRACEMILL_WAIT_CHILD : TRACEMILL_WAIT_OTHER;
    default:
        return kind_from_table(thread, blocked);
    }
}

pid_t wait_holder(struct sampler *sampler, struct sampled_thread *thread) {
    const struct wait_reason *reason = &thread->sleep.reason;
    if (reason->source == HOLDER_OF_FILE)
        return file_lock_holder(sampler, thread);
    /* Many may wait for one lock, and are to agree. */
    struct known_holder *known =
        &sampler->holders[reason->place / sizeof(uint64_t) % COUNT_OF(sampler->holders)];
    uint64_t tick = sampler->schedule.ticks + (sampler->recording->run.origin_ns > 0);
    if (known->tick != tick || known->place != reason->place || known->pid != thread->who.pid)
        *known = (struct known_holder){tick, reason->place, thread->who.pid,
                                       futex_holder(sampler, thread)};
    return known->holder;
}

void wait_reason_read(struct sampler *sampler, struct sampled_thread *thread,
                      const struct blocked *blocked) {
    struct wait_reason *reason = &thread->sleep.reason;
    reason->object.size = 0;
    reason->source = HOLDER_UNKNOWN;
    reason->holder = 0;
    reason->kind = thread->process->is_foreign ? TRACEMILL_WAIT_UNKNOWN /* its calls differ */
                                               : kind_of(sampler, thread, blocked);
    /* A file's holder is slow to find, so that is left until the wait has lasted a tick. */
    pid_t holder =
        reason->source && reason->source != HOLDER_OF_FILE ? wait_holder(sampler, thread) : 0;
    /* If it ran meanwhile, it may have got the lock. Otherwise it waits for itself. */
    reason->holder = thread->sleep.is_current || holder != thread->who.tid ? holder : 0;
}
