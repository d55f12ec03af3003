/* Who holds the lock on a file that a thread waits for, from /proc/locks. */
#include "live/process.h"
#include "record/native/sampler.h"

#define RECHECK_NS (250 * NS_PER_MS)

/* To read it holds up all locking of files, and may take milliseconds. */
static void read_if_due(struct file_locks *locks) {
    enum { PAUSE_PER_READ = 20 };
    uint64_t start_ns = clock_now();
    if (start_ns < locks->next_ns)
        return;
    proc_read("/proc/locks", &locks->text);
    locks->read_ns = start_ns;
    locks->next_ns = start_ns + PAUSE_PER_READ * (clock_now() - start_ns);
}

struct lock_row {
    bool is_blocked;
    bool is_first_in_line; /* so it is woken when the holder lets go */
    pid_t pid;             /* 0 if the lock belongs to an open file, and to no process */
    uint64_t inode;
};

/* "1: FLOCK ADVISORY WRITE 4711 fe:01:1234 0 EOF", and under it "1: -> FLOCK ..." for a waiter. */
static struct lock_row parse_row(struct span line) {
    struct lock_row row = {0};
    span_split(line, ":", NULL, &line);
    row.is_first_in_line = span_take_blanks(&line) == 1;
    row.is_blocked = span_take(&line, "-> ");
    for (int words = 0; words < 3; words++)
        span_take_word(&line);
    uint64_t pid = 0;
    span_to_decimal(span_take_word(&line), &pid);
    row.pid = (pid_t)pid;
    struct span file = span_take_word(&line);
    if (span_split_last(file, ":", NULL, &file))
        span_to_decimal(file, &row.inode);
    return row;
}

/* A row names a process and no thread, so all the rows that may be this one's must agree. */
static pid_t find_holder(struct span text, struct sampled_thread *thread) {
    struct wait_reason *reason = &thread->sleep.reason;
    pid_t above = 0;
    pid_t holder = -1;
    bool is_final = true;
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct lock_row row = parse_row(line);
        if (!row.is_blocked) {
            above = row.pid;
        } else if (row.inode == reason->place && (!row.pid || row.pid == thread->who.pid)) {
            holder = holder < 0 || holder == above ? above : 0;
            is_final &= row.is_first_in_line;
        }
    }
    if (holder >= 0 && is_final)
        reason->source = HOLDER_UNKNOWN;
    /* A lock of flock() outlives the process that took it, if another has the descriptor. */
    return holder > 0 && !process_has_ended(holder) ? holder : 0;
}

pid_t file_lock_holder(struct sampler *sampler, struct sampled_thread *thread) {
    struct file_locks *locks = &sampler->file_locks;
    struct wait_reason *reason = &thread->sleep.reason;
    if (locks->read_ns < reason->recheck_ns && clock_now() >= reason->recheck_ns)
        read_if_due(locks);
    if (locks->read_ns < reason->recheck_ns)
        return reason->holder;
    reason->recheck_ns = locks->read_ns + RECHECK_NS;
    return find_holder(buffer_span(&locks->text), thread);
}
