#include "live/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/units.h"

struct proc_path thread_path(pid_t tid, const char *name) {
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", tid, tid, name);
    return path;
}

bool proc_read(const char *path, struct buffer *text) {
    enum { PIECE = 4 * KIB };
    text->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (ssize_t size = 1; size > 0 && buffer_reserve(text, PIECE);) {
        size = read(fd, text->data + text->size, PIECE);
        text->size += (size_t)MAX(size, 0);
    }
    close(fd);
    return text->size;
}

bool thread_read(pid_t tid, const char *name, struct buffer *text) {
    return proc_read(thread_path(tid, name).text, text);
}

uint64_t thread_number(pid_t tid, const char *name, const char *key, int base) {
    char label[32];
    snprintf(label, sizeof label, "\n%s:", key);
    struct buffer text = {0};
    const char *line = thread_read(tid, name, &text) ? strstr(buffer_text(&text), label) : NULL;
    uint64_t number = line ? strtoull(line + strlen(label), NULL, base) : UINT64_MAX;
    buffer_free(&text);
    return number;
}

bool thread_has_signal(pid_t tid, const char *mask, int signal) {
    uint64_t signals = thread_number(tid, "status", mask, 16);
    return signals != UINT64_MAX && signals >> (signal - 1) & 1;
}

char thread_state(pid_t tid) {
    struct buffer text = {0};
    struct span rest = {0};
    char state = 0;
    if (thread_read(tid, "stat", &text) && span_split_last(buffer_span(&text), ") ", NULL, &rest) &&
        rest.size)
        state = rest.data[0];
    buffer_free(&text);
    return state;
}

uint64_t thread_stat(pid_t tid, enum stat_field field) {
    enum { FIRST_AFTER_NAME = 3 };
    struct buffer text = {0};
    struct span rest = {0};
    uint64_t number = UINT64_MAX;
    if (thread_read(tid, "stat", &text) && span_split_last(buffer_span(&text), ") ", NULL, &rest)) {
        for (unsigned at = FIRST_AFTER_NAME; at < field; at++)
            span_take_word(&rest);
        span_take_decimal(&rest, &number);
    }
    buffer_free(&text);
    return number;
}

/* "NSpid: 4711 1" has its id in each namespace, from ours inwards. */
pid_t thread_own_id(pid_t tid) {
    struct buffer text = {0};
    struct span ids = {0};
    uint64_t id = thread_read(tid, "status", &text) ? (uint64_t)tid : 0;
    if (span_split(buffer_span(&text), "\nNSpid:", NULL, &ids))
        while (span_take_blanks(&ids) && span_take_decimal(&ids, &id))
            continue;
    buffer_free(&text);
    return (pid_t)id;
}

bool process_thread_name(pid_t tid, struct buffer *name) {
    bool found = thread_read(tid, "comm", name);
    name->size -= found; /* the line break */
    return found;
}

void process_list_threads(pid_t pid, pid_list *threads) {
    DIR *folder = opendir(thread_path(pid, "..").text);
    if (!folder)
        return;
    uint64_t tid = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (span_to_decimal(span_of(entry->d_name), &tid))
            VECTOR_PUSH(threads, (pid_t)tid);
    closedir(folder);
}

void thread_list_children(pid_t tid, pid_list *children) {
    struct buffer text = {0};
    thread_read(tid, "children", &text);
    uint64_t pid = 0;
    for (struct span rest = buffer_span(&text); span_to_decimal(span_take_word(&rest), &pid);)
        VECTOR_PUSH(children, (pid_t)pid);
    buffer_free(&text);
}

void process_list_children(pid_t pid, pid_list *children) {
    pid_list threads = {0};
    process_list_threads(pid, &threads);
    VECTOR_EACH (tid, &threads)
        thread_list_children(*tid, children);
    VECTOR_FREE(&threads);
}

bool process_has_ended(pid_t pid) {
    char state = thread_state(pid);
    uint64_t threads = state == 'Z' ? thread_number(pid, "status", "Threads", 10) : 0;
    return !state || state == 'X' || threads == 1 || threads == UINT64_MAX;
}

/* A zombie shows it. Since Linux 6.15, a descriptor keeps it once the parent has taken that. */
bool process_exit_status(pid_t pid, int pidfd, int *status) {
    enum { HAS_EXIT_STATUS = 8 };
    struct process_information {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } information = {.mask = HAS_EXIT_STATUS};
    uint64_t shown = process_has_ended(pid) ? thread_stat(pid, STAT_EXIT_STATUS) : UINT64_MAX;
    bool is_kept = !ioctl(pidfd, _IOWR(0xff, 11, struct process_information), &information) &&
                   information.mask & HAS_EXIT_STATUS;
    *status = is_kept ? information.status : (int)shown;
    return is_kept || shown != UINT64_MAX;
}

bool process_wait(pid_t pid, uint64_t deadline_ns, int *status) {
    while (!waitpid(pid, status, WNOHANG)) {
        if (clock_now() >= deadline_ns)
            return false;
        nanosleep(&(struct timespec){0, 2 * NS_PER_MS}, NULL);
    }
    return true;
}

/* As a subreaper we inherit each orphan, so killing children again and again reaches them all. */
void process_kill_descendants(void) {
    pid_list children = {0};
    do {
        children.count = 0;
        process_list_children(getpid(), &children);
        VECTOR_EACH (child, &children)
            kill(*child, SIGKILL);
    } while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0);
    VECTOR_FREE(&children);
}

bool fail_to_attach(tracemill_error *error, pid_t pid, const char *cause) {
    uint64_t tracer = thread_number(pid, "status", "TracerPid", 10);
    if (process_has_ended(pid))
        return fail(error, TRACEMILL_IO, "there is no process %d; find its id with pgrep or ps",
                    pid);
    if (tracer && tracer != UINT64_MAX)
        return fail(error, TRACEMILL_IO,
                    "cannot attach to process %d: process %d is tracing it already; end that first",
                    pid, (pid_t)tracer);
    if (strstr(cause, "not permitted") || strstr(cause, "denied"))
        return fail(error, TRACEMILL_IO,
                    "no permission to attach to process %d; run as root, or as its user with "
                    "kernel.yama.ptrace_scope set to 0; a container needs --cap-add=SYS_PTRACE",
                    pid);
    return fail(error, TRACEMILL_IO, "cannot attach to process %d: %s", pid,
                *cause ? cause : "it has ended");
}

void signal_add_name(struct buffer *out, int signal) {
    const char *name = signal == SIGIO ? "IO" : sigabbrev_np(signal);
    if (name)
        buffer_printf(out, "SIG%s", name);
    else
        buffer_printf(out, "SIG%d", signal);
}

void process_add_ending(struct buffer *out, int status) {
    if (WIFSIGNALED(status)) {
        buffer_add_text(out, "signal ");
        signal_add_name(out, WTERMSIG(status));
    } else {
        buffer_printf(out, "exit %d", WEXITSTATUS(status));
    }
}

void thread_set_wake_up_limits(uint64_t slice_ns, unsigned long slack_ns) {
    struct {
        uint32_t size, policy;
        uint64_t flags, nice_and_priority, slice_ns, for_deadlines[2];
    } scheduling = {0};
    prctl(PR_SET_TIMERSLACK, slack_ns);
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0))
        return;
    scheduling.slice_ns = slice_ns;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
