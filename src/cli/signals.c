#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "io/private_folder.h"

enum { SIGNALLED_STATUS = 128 };

static const struct output *volatile guarded;
static volatile pid_t guarding_pid; /* a fork has the handler too, and the file is not its own */

static void do_nothing(int number) {
    (void)number;
}

static void clean_up_and_die(int number) {
    const char *path = guarded && guarding_pid == getpid() ? guarded->temporary_path : NULL;
    if (path)
        unlink(path);
    private_folders_remove();
    signal(number, SIG_DFL);
    raise(number);
    _exit(SIGNALLED_STATUS + number); /* the first process of a container outlives that */
}

static bool is_fatal(int number) {
    static const int others[] = {SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP,
                                 SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (number == others[i])
            return false;
    return true;
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that we start. */
void signals_catch(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!is_fatal(number) || sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = number == SIGXFSZ ? do_nothing : clean_up_and_die;
        action.sa_flags = SA_RESTART | SA_NODEFER;
        sigaction(number, &action, NULL);
    }
}

void signals_guard(const struct output *output) {
    guarding_pid = getpid();
    guarded = output;
}
