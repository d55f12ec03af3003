/*
 * Threads that wait for good in functions whose frame is kept in a register, above the return
 * addresses that earlier calls have left behind.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define USE(memory) __asm__ volatile("" : : "r"(memory) : "memory")

static volatile size_t size = 4096, progress;

static int compare(const void *left, const void *right) {
    return *(const char *)left - *(const char *)right;
}

/* It leaves calls of both kinds behind, direct and through a pointer. */
KEEP static void litter(int depth) {
    char text[64];
    snprintf(text, sizeof text, "%d %f", depth, (double)progress);
    qsort(text, 4, 1, compare);
    if (depth)
        litter(depth - 1);
    progress++;
}

KEEP void grown(int waits) {
    USE(alloca(size));
    if (waits)
        pause();
    progress++;
}

KEEP void grown_over_own_calls(void) {
    litter(8);
    USE(alloca(size));
    pause();
    progress++;
}

KEEP void aligned(void) {
    _Alignas(256) char room[1024];
    USE(room);
    pause();
    progress++;
}

KEEP void aligned_and_grown(void) {
    _Alignas(64) char room[256];
    USE(room);
    USE(alloca(size));
    pause();
    progress++;
}

KEEP void large(void) {
    char room[300000];
    USE(room);
    pause();
    progress++;
}

KEEP void recursive(int depth) {
    USE(alloca(size));
    if (depth)
        recursive(depth - 1);
    else
        pause();
    progress++;
}

KEEP void by_tail_call(void) {
    progress++;
    grown(1);
}

KEEP void earlier_caller(void) {
    grown(0);
    progress++;
}

static void in_handler(int number) {
    char room[size];
    USE(room);
    pause();
    progress += (size_t)number;
}

static void (*volatile const pointer)(int) = grown;

static void *run(void *number) {
    litter(40);
    earlier_caller();
    switch (*(int *)number) {
    case 0:
        grown(1);
        break;
    case 1:
        grown_over_own_calls();
        break;
    case 2:
        aligned();
        break;
    case 3:
        aligned_and_grown();
        break;
    case 4:
        large();
        break;
    case 5:
        recursive(3);
        break;
    case 6:
        by_tail_call();
        break;
    case 7:
        pointer(1);
        break;
    default:
        raise(SIGUSR1);
    }
    progress++;
    return number;
}

int main(void) {
    static int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    pthread_t thread;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        pthread_create(&thread, NULL, run, &numbers[i]);
    grown_over_own_calls();
    return 0;
}
