/* Built twice into one synthetic program, under two names, so that it has two static helper(). */
#include <stdio.h>

#ifdef SECOND
#line 1 "b.c"
#define ENTRY second
#else
#line 1 "a.c"
#define ENTRY first
#endif

__attribute__((noinline)) static unsigned helper(unsigned state) {
    for (volatile int i = 0; i < 3000000; i++)
        state = state * 3 + 1;
    return state;
}

unsigned ENTRY(unsigned state) {
    return helper(state) + 1;
}

#ifndef SECOND
unsigned second(unsigned state);

int main(int argc, char **argv) {
    (void)argv;
    printf("%u\n", first((unsigned)argc) + second((unsigned)argc + 1));
    return 0;
}
#endif
