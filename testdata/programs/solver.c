/*
 * A synthetic program whose faults have known effects. It runs on Linux, and as firmware for QEMU's
 * mps2-an386, a Cortex-M4.
 */
#include <stdint.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

#ifndef ROUNDS
#define ROUNDS 2000000
#endif

enum { WEIGHTS = 4, SPARE = 7 };

static const long weights[WEIGHTS] = {3, 5, 7, 11};

/* The result depends on every bit of these, at its very end. */
volatile uint32_t offsets[WEIGHTS];

/* A fault in `value` corrupts the result, one in `weight` can crash, and one in `spare` is masked.
 */
KEEP long scale(long value, const long *weight, long spare) {
    (void)spare;
    return value * *weight;
}

KEEP void count_down(unsigned long count) {
    for (volatile unsigned long left = count; left;)
        left--;
}

KEEP float halve(float value) {
    return value / 2;
}

KEEP uint32_t mix(uint32_t state, uint32_t rounds) {
    for (uint32_t i = 0; i < rounds; i++)
        state = state * 1664525 + (uint32_t) * (const volatile long *)&weights[i % WEIGHTS];
    return state;
}

KEEP float blend(float sum, uint32_t rounds) {
    for (uint32_t i = 0; i < rounds; i++)
        sum = sum * 0.5F + (float)(i % WEIGHTS);
    return sum;
}

KEEP uint32_t major(void) {
    return mix(1, 3 * ROUNDS) + 1;
}

KEEP uint32_t minor(void) {
    return mix(2, ROUNDS) + 1;
}

static long solve(void) {
    long sum = 0;
    for (long i = 0; i < WEIGHTS; i++)
        sum += scale(10 + i, &weights[i], SPARE);
    count_down(2);
    sum += (long)halve(100);
    sum += (long)((major() ^ minor()) >> 8) + (long)blend(1, ROUNDS / 10);
    return sum + (offsets[0] || offsets[1] || offsets[2] || offsets[3]);
}

#ifdef __thumb__

KEEP void finish(long result) {
    for (;;)
        __asm__ volatile("" : : "r"(result));
}

void fault_handler(void) {
    for (;;)
        continue;
}

static void print(const char *text) {
    register int operation __asm__("r0") = 4; /* semihosting's SYS_WRITE0 */
    register const char *argument __asm__("r1") = text;
    __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

void reset_handler(void) {
    *(volatile uint32_t *)0xe000ed88 = 0xf << 20; /* turns the floating-point unit on */
    long result = solve();
    print(result % 2 ? "odd\n" : "even\n");
    finish(result);
}

__attribute__((section(".vectors"), used)) static const struct {
    uintptr_t stack;
    void (*handlers[15])(void);
} vectors = {0x20010000, {reset_handler, fault_handler, fault_handler}};

#else

#include <stdio.h>

int main(void) {
    printf("%ld\n", solve());
    return 0;
}

#endif
