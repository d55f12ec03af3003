#include "live/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "live/process.h"

enum { LINE_BYTES = 256, SPARE_DESCRIPTORS = 400 };

struct thread_files thread_files_for(pid_t tid) {
    return (struct thread_files){tid, -1, -1};
}

/* Empty, with errno set, on failure. */
static struct span read_line(pid_t tid, const char *name, int *kept, char line[LINE_BYTES]) {
    int fd = *kept >= 0 ? *kept : open(thread_path(tid, name).text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? pread(fd, line, LINE_BYTES, 0) : 0;
    int failure = errno;
    if (fd >= 0 && *kept < 0 && fd >= getdtablesize() - SPARE_DESCRIPTORS)
        close(fd);
    else
        *kept = fd;
    errno = failure;
    return (struct span){line, size > 0 ? (size_t)size - 1 : 0};
}

/* "RUN_NS WAIT_NS TIMESLICES" */
struct thread_times thread_times(struct thread_files *files) {
    char line[LINE_BYTES];
    struct span text = read_line(files->tid, "schedstat", &files->schedstat, line);
    struct thread_times times = {0};
    span_to_decimal(span_take_word(&text), &times.run_ns);
    span_to_decimal(span_take_word(&text), &times.queued_ns);
    span_to_decimal(span_take_word(&text), &times.timeslices);
    return times;
}

/* "running", "-1 SP PC", or "NUMBER ARGUMENTS... SP PC" */
enum activity thread_activity(struct thread_files *files, struct blocked *blocked) {
    char line[LINE_BYTES];
    struct span text = read_line(files->tid, "syscall", &files->syscall, line);
    if (!text.size)
        return errno == ESRCH || !thread_state(files->tid) ? THREAD_HAS_ENDED : THREAD_IS_HIDDEN;
    if (span_is(text, "running"))
        return THREAD_RUNS;
    uint64_t number = 0;
    *blocked = (struct blocked){
        .call = span_to_decimal(span_take_word(&text), &number) ? (long)number : -1};
    for (size_t i = 0; blocked->call >= 0 && i < CALL_ARGUMENTS; i++)
        span_to_address(span_take_word(&text), &blocked->arguments[i]);
    span_to_address(span_take_word(&text), &blocked->sp);
    span_to_address(span_take_word(&text), &blocked->pc);
    return blocked->pc ? THREAD_IS_BLOCKED : THREAD_HAS_ENDED;
}

void thread_files_close(struct thread_files *files) {
    if (files->schedstat >= 0)
        close(files->schedstat);
    if (files->syscall >= 0)
        close(files->syscall);
    *files = thread_files_for(files->tid);
}

size_t thread_read_memory(pid_t tid, uint64_t address, void *into, size_t size) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process */
    struct iovec from = {(void *)address, size};
    ssize_t read = process_vm_readv(tid, &(struct iovec){into, size}, 1, &from, 1, 0);
    return (size_t)MAX(read, 0);
}

bool descriptor_is_blocking(pid_t tid, uint64_t fd) {
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%u", (unsigned)fd);
    return !(thread_number(tid, name, "flags", 8) & O_NONBLOCK);
}
