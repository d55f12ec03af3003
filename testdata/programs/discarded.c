/*
 * Cortex-M firmware for address 0. With --gc-sections the linker discards `never_called`, whose
 * debug information then lies over all the rest.
 */
static volatile unsigned sink;

#define EIGHT(step) step step step step step step step step

__attribute__((always_inline)) static inline void never_inlined(void) {
    EIGHT(EIGHT(sink = sink * 3 + 1;))
}

__attribute__((noinline)) static unsigned filter(unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++)
        sink += i;
    return rounds + 1;
}

void never_called(void) {
    filter(1);
    never_inlined();
    filter(2);
}

/* It has no unwind entry. */
void count_down(void);
__asm__(".section .text.count_down, \"ax\"\n"
        ".thumb_func\n"
        ".type count_down, %function\n"
        "count_down: push {r4, r5, r6, lr}\n"
        "    movw r4, #9000\n"
        "1:  subs r4, #1\n"
        "    bne 1b\n"
        "    pop {r4, r5, r6, pc}\n"
        ".size count_down, . - count_down\n");

static volatile unsigned wanted;

void reset(void) {
    for (;;) {
        wanted = 3000;
        sink = filter(wanted);
        count_down();
    }
}

__attribute__((section(".vectors"), used)) static const struct {
    unsigned stack;
    void (*handlers[15])(void);
} vectors = {0x20010000, {reset}};
