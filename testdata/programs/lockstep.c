/*
 * usage: lockstep THREADS FIRST SECOND
 * The threads go through two phases together, 40 times. In each they sleep for about that many
 * milliseconds, and all for the same time, so a sample of one says what all the others are doing.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { ROUNDS = 40, MOST_THREADS = 64 };

static unsigned lengths[ROUNDS][2];
static pthread_barrier_t barrier;
static volatile int failures;

KEEP static void first_phase(int round) {
    failures += usleep(lengths[round][0]);
}

KEEP static void second_phase(int round) {
    failures -= usleep(lengths[round][1]);
}

static void *go_round(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        first_phase(round);
        second_phase(round);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

int main(int argc, char **argv) {
    unsigned count = argc == 4 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    if (!count || count > MOST_THREADS)
        return 2;
    for (int round = 0; round < ROUNDS; round++)
        for (int phase = 0; phase < 2; phase++)
            lengths[round][phase] =
                (500 + arc4random_uniform(1000)) * (unsigned)strtoul(argv[2 + phase], NULL, 10);
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, count);
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, go_round, NULL);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
