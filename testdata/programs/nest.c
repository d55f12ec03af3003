/* One thread spins three calls deep, under a callback and a frame of no fixed size. One waits. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long progress;

KEEP static int inner(const void *left, const void *right) {
    while (++progress)
        continue;
    return left != right;
}

KEEP static void middle(size_t count) {
    int numbers[count];
    numbers[0] = numbers[1] = 0;
    qsort(numbers, count, sizeof *numbers, inner);
    progress = (unsigned long)numbers[0];
}

KEEP static void outer(void) {
    middle(progress + 2);
    progress++;
}

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

int main(void) {
    pthread_t waiter;
    pthread_create(&waiter, NULL, wait_for_ever, NULL);
    puts("ready");
    fflush(stdout);
    outer();
    return 0;
}
