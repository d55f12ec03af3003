/*
 * usage: unseen MODE
 * Things that go differently for a program that is traced or stopped. It exits with 0 if all went
 * as it does unrecorded. No check rests on how fast the machine is.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_MS = 200, BYTES = 8 << 20 };

static char bytes[BYTES];

/* A child sends SIGWINCH, which is ignored, for as long as we live. */
static void have_window_resized(void) {
    pid_t parent = getpid();
    if (fork())
        return;
    while (getppid() == parent && !kill(parent, SIGWINCH))
        usleep(10000);
    _exit(0);
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Each signal that woke it would count as a further sleep. */
static bool signal_timeout(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    have_window_resized();
    long before = sleeps();
    int result = sigtimedwait(&awaited, NULL, &(struct timespec){0, WAIT_MS * 1000000L});
    return result < 0 && errno == EAGAIN && sleeps() - before < 8;
}

static bool socket_timeout(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, WAIT_MS * 1000L},
               sizeof(struct timeval));
    have_window_resized();
    long before = sleeps();
    return read(ends[0], bytes, 1) < 0 && errno == EAGAIN && sleeps() - before < 8;
}

/* The kernel keeps r10 across a system call, and compilers rely on that. */
static bool registers(void) {
    struct epoll_event event;
    long result = SYS_epoll_wait;
    long set = epoll_create1(0);
    have_window_resized();
    register long timeout __asm__("r10") = WAIT_MS;
    __asm__ volatile("syscall"
                     : "+a"(result), "+r"(timeout)
                     : "D"(set), "S"(&event), "d"(1)
                     : "rcx", "r11", "memory");
    return !result && timeout == WAIT_MS;
}

static void *wait_briefly_and_often(void *failures) {
    struct epoll_event event;
    int set = epoll_create1(0);
    for (int i = 0; i < 200000; i++)
        *(int *)failures += epoll_wait(set, &event, 1, i % 2000 ? 0 : 1) < 0;
    return failures;
}

static bool threads(void) {
    pthread_t thread;
    int failures[2] = {0};
    have_window_resized();
    pthread_create(&thread, NULL, wait_briefly_and_often, &failures[0]);
    wait_briefly_and_often(&failures[1]);
    pthread_join(thread, NULL);
    return !failures[0] && !failures[1];
}

static bool whole_message(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (!fork())
        _exit(write(ends[1], "ab", 2) < 0 || usleep(WAIT_MS * 1000) || write(ends[1], "cd", 2) < 0);
    have_window_resized();
    return recv(ends[0], bytes, 4, MSG_WAITALL) == 4;
}

static bool whole_copy(void) {
    int size = 8 * BYTES;
    int from = fileno(tmpfile());
    return !ftruncate(from, size) && sendfile(fileno(tmpfile()), from, NULL, (size_t)size) == size;
}

static bool whole_read(void) {
    int fd = open("/dev/urandom", O_RDONLY);
    bool is_whole = true;
    for (int i = 0; i < 4; i++)
        is_whole &= read(fd, bytes, BYTES) == BYTES;
    return is_whole;
}

/* It forbids itself a call that it never makes. */
static bool sandbox(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (!fork()) {
        close(ends[0]);
        while (read(ends[1], bytes, BYTES) > 0)
            continue;
        _exit(0);
    }
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendto, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    bool is_whole = !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, BYTES}, .msg_iovlen = 1};
    for (int i = 0; i < 10; i++)
        is_whole &= sendmsg(ends[0], &message, 0) == BYTES;
    return is_whole;
}

/* As a debugger does, and LeakSanitizer. */
static bool own_tracer(void) {
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            bytes[0]++;
    }
    usleep(WAIT_MS * 1000);
    bool is_seized = !ptrace(PTRACE_SEIZE, child, 0, 0);
    return !kill(child, SIGKILL) && wait(NULL) == child && is_seized;
}

#define MODE(function)                                                                             \
    { #function, function }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        bool (*holds)(void);
    } modes[] = {
        MODE(signal_timeout), MODE(socket_timeout), MODE(registers),
        MODE(threads),        MODE(whole_message),  MODE(whole_copy),
        MODE(whole_read),     MODE(sandbox),        MODE(own_tracer),
    };
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name))
            return !modes[i].holds();
    return 2;
}
