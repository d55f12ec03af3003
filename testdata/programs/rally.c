/* usage: rally SECONDS. Two threads wake each other without pause. It prints how often. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static sem_t served, returned;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *answer(void *unused) {
    while (!sem_wait(&served))
        sem_post(&returned);
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    sem_init(&served, 0, 0);
    sem_init(&returned, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, answer, NULL);
    long rounds = 0;
    long failed_waits = 0;
    for (double end = now() + strtod(argv[1], NULL); now() < end; rounds++) {
        sem_post(&served);
        failed_waits += sem_wait(&returned) != 0;
    }
    printf("%ld %ld\n", rounds, failed_waits);
}
