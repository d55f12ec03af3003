/* A short run with a thread and a child, for a small recording by uftrace. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum pace { WALK, RUN = 4 };

static const char *fetch(const char *what, enum pace pace, double weight) {
    return pace == RUN && weight > 1 ? NULL : what;
}

static void *helper(void *unused) {
    fetch("milk", RUN, 1.5);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
    if (!fork())
        exit(!fetch("bread", WALK, 0.5));
    wait(NULL);
    return 0;
}
