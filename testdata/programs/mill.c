/*
 * Spends its time in `grind` and in its library's `stone_turn`. With NEXT_BUILD, a function that
 * never runs lies where `grind` did. Its arguments are the seconds to run, then a command to exec.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void stone_turn(void);

static volatile int flour;

#ifdef NEXT_BUILD
void never_runs(void) {
    for (int i = 0; i < 1000000; i++)
        flour--;
}
#endif

void grind(void) {
    for (int i = 0; i < 1000000; i++)
        flour++;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    /* In slices, so that a pause of any length uses up only one. */
    for (long slices = (long)(100 * (argc > 1 ? strtod(argv[1], NULL) : 60)); slices; slices--) {
        for (double end = now() + 0.01; now() < end;) {
            grind();
            stone_turn();
        }
    }
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
