/* Firmware for address 0, where the linker also leaves the debug information that it discards. */
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define EIGHT(step) step step step step step step step step

volatile unsigned total;
static volatile unsigned history[16];

INLINE void stir(void) {
    total = total * 3 + 1;
}

INLINE void note(unsigned value) {
    history[value & 15] = value;
}

void discarded(void) {
    EIGHT(EIGHT(stir();))
}

NOINLINE static void filter(void) {
    for (unsigned i = 0; i < 3000; i++)
        note(i);
}

void reset(void) {
    for (;;) {
        filter();
        note(total);
    }
}

void Default_Handler(void) {
    for (;;)
        total = 0;
}

void HardFault_Handler(void) __attribute__((weak, alias("Default_Handler")));
void BusFault_Handler(void) __attribute__((weak, alias("Default_Handler")));

__attribute__((section(".vectors"), used)) static void (*const vectors[16])(void) = {
    0, reset, HardFault_Handler, BusFault_Handler};
