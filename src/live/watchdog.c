#include "live/watchdog.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_death(int fd, void (*clean_up)(void *context), void *context) {
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char stop = 0;
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &stop, 1)) != 1)
        clean_up(context);
}

int watchdog_start(void (*clean_up)(void *context), void *context) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    pid_t child = fork();
    if (!child) { /* out of our session, and no child of ours, so that what kills us spares it */
        setsid();
        if (!fork())
            await_death(ends[1], clean_up, context);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return ends[0];
}

void watchdog_stop(int watchdog) {
    if (watchdog < 0)
        return;
    send(watchdog, "", 1, MSG_NOSIGNAL);
    close(watchdog);
}
