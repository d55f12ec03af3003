#include "record/guardian.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void guard(int fd, void (*rescue)(void *context), void *context) {
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char dismissal = 0;
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &dismissal, 1)) != 1)
        rescue(context);
}

int guardian_start(void (*rescue)(void *context), void *context) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    pid_t child = fork();
    if (!child) { /* out of our session and our family, so that what kills us spares it */
        setsid();
        if (!fork())
            guard(ends[1], rescue, context);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return ends[0];
}

void guardian_dismiss(int guardian) {
    if (guardian < 0)
        return;
    send(guardian, "", 1, MSG_NOSIGNAL);
    close(guardian);
}
