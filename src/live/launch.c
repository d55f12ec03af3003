#include "live/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "live/process.h"
#include "live/signals.h"

#define EXIT_GRACE_NS (2 * NS_PER_SECOND)

enum { EXIT_CANNOT_RUN = 127 };

static int user_namespace = -1;

void launch_use_user_namespace(int fd) {
    user_namespace = fd;
}

void launch_list_inherited(fd_list *inherited) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    uint64_t fd = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (span_to_decimal(span_of(entry->d_name), &fd) && !fcntl((int)fd, F_GETFD))
            VECTOR_PUSH(inherited, (int)fd);
    closedir(folder);
}

bool launch_find(const char *name, struct buffer *path) {
    const char *folders = strchr(name, '/') ? "" : getenv("PATH");
    struct span rest = span_of(folders ? folders : "/bin:/usr/bin");
    for (bool has_more = true; has_more;) {
        struct span folder = rest;
        struct stat status;
        has_more = span_split(rest, ":", &folder, &rest);
        path->size = 0;
        buffer_printf(path, "%.*s%s%s", SPAN_FORMAT(folder), folder.size ? "/" : "", name);
        if (!access(buffer_text(path), X_OK) && !stat(buffer_text(path), &status) &&
            S_ISREG(status.st_mode))
            return true;
    }
    return false;
}

static void enter_own_session(const int *streams) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(streams[standard], standard);
}

static _Noreturn void run_child(int fd, const char *const *command, pid_t debugger,
                                bool fixed_addresses, const struct launch *launch) {
    if (user_namespace >= 0 && setns(user_namespace, CLONE_NEWUSER))
        _exit(EXIT_CANNOT_RUN);
    if (launch->streams)
        enter_own_session(launch->streams);
    if (launch->prepare)
        launch->prepare(launch->context);
    prctl(PR_SET_PTRACER, debugger); /* GDB is our sibling, which Yama would not let attach */
    if (fixed_addresses)
        personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    char go = 0;
    if (write(fd, &go, 1) == 1 && TEMP_FAILURE_RETRY(read(fd, &go, 1)) == 1) {
        signals_restore();
        execvp(command[0], (char *const *)command);
        int failure = errno;
        send(fd, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(EXIT_CANNOT_RUN);
}

bool launch_fork(struct launch *launch, const char *const *command, pid_t debugger,
                 bool fixed_addresses, tracemill_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_system(error, command[0], "start");
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        run_child(ends[1], command, debugger, fixed_addresses, launch);
    }
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, the command's status would be lost */
    close(ends[1]);
    launch->pid = MAX(pid, 0);
    launch->fd = ends[0];
    char ready = 0;
    return (pid > 0 && read(launch->fd, &ready, 1) == 1) || fail_system(error, command[0], "start");
}

void launch_release(struct launch *launch) {
    send(launch->fd, "", 1, MSG_NOSIGNAL);
}

int launch_failure(struct launch *launch) {
    int failure = 0;
    return recv(launch->fd, &failure, sizeof failure, MSG_DONTWAIT) == sizeof failure ? failure : 0;
}

/* Wakes as the command ends, which process_wait() would notice only later. */
static void await_end(pid_t pid, uint64_t deadline_ns) {
    uint64_t left_ns = clock_left(deadline_ns);
    int fd = left_ns ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (fd < 0)
        return;
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)MIN(left_ns / NS_PER_MS, INT32_MAX));
    close(fd);
}

bool launch_wait(struct launch *launch, uint64_t deadline_ns) {
    if (!launch->has_ended)
        await_end(launch->pid, deadline_ns);
    launch->has_ended =
        launch->has_ended || process_wait(launch->pid, deadline_ns, &launch->status);
    return launch->has_ended;
}

/* A daemon has left the process group, and is spared as it would be by Ctrl-C. */
static void find_descendants(struct launch *launch) {
    pid_list descendants = {0};
    pid_t group = getpgid(launch->pid);
    process_list_children(launch->pid, &descendants);
    for (size_t i = 0; i < descendants.count; i++) {
        pid_t pid = descendants.items[i];
        int fd = getpgid(pid) == group ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
        if (fd < 0)
            continue;
        VECTOR_PUSH(&launch->descendants, fd);
        process_list_children(pid, &descendants);
    }
    VECTOR_FREE(&descendants);
}

static void signal_descendants(const struct launch *launch, int signal) {
    VECTOR_EACH (fd, &launch->descendants)
        syscall(SYS_pidfd_send_signal, *fd, signal, NULL, 0);
}

void launch_end(struct launch *launch, int signal) {
    if (launch_wait(launch, 0))
        return;
    find_descendants(launch);
    kill(launch->pid, signal);
    signal_descendants(launch, signal);
    uint64_t deadline_ns = clock_now() + EXIT_GRACE_NS;
    if (!launch_wait(launch, deadline_ns))
        kill(launch->pid, SIGKILL);
    VECTOR_EACH (fd, &launch->descendants)
        poll(&(struct pollfd){*fd, POLLIN, 0}, 1, (int)(clock_left(deadline_ns) / NS_PER_MS));
    signal_descendants(launch, SIGKILL);
    launch_wait(launch, UINT64_MAX);
}

void launch_free(struct launch *launch) {
    if (launch->fd >= 0)
        close(launch->fd);
    VECTOR_EACH (fd, &launch->descendants)
        close(*fd);
    VECTOR_FREE(&launch->descendants);
}
