/* Two functions take turns at the same work, and one does three times as much of it. */
#include <stdio.h>

#define KEEP __attribute__((noinline, aligned(64)))

enum { TURNS = 10, ROUNDS = 200000 };

static volatile unsigned factor = 1664525;

KEEP unsigned heavy(unsigned state) {
    for (int i = 0; i < 3 * ROUNDS; i++)
        state = state * factor + 1;
    return state;
}

KEEP unsigned light(unsigned state) {
    for (int i = 0; i < ROUNDS; i++)
        state = state * factor + 1;
    return state;
}

int main(void) {
    unsigned state = 1;
    for (int i = 0; i < TURNS; i++)
        state = light(heavy(state));
    printf("%u\n", state);
    return 0;
}
