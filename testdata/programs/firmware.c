/*
 * Synthetic firmware for QEMU's mps2-an385, a Cortex-M3. Two tasks take turns on their own stacks,
 * each switched out in the middle of a call, and a timer interrupts them.
 */
#include <stdint.h>

#define KEEP __attribute__((noinline))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define REGISTER(address) (*(volatile uint32_t *)(address))

#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define INTERRUPT_CONTROL REGISTER(0xe000ed04)

enum { STACK_WORDS = 128, PEND_SWITCH = 1 << 28, THUMB_STATE = 1 << 24 };

uint32_t stacks[3][STACK_WORDS];
uint32_t *saved[3];
static volatile uint32_t ticks, sum;
static int running = 2; /* the start-up code, which never runs again */

KEEP void count_tick(void) {
    ticks++;
}

void systick_handler(void) {
    count_tick();
}

KEEP uint32_t *switch_task(uint32_t *stack) {
    saved[running] = stack;
    running = !running;
    return saved[running];
}

__attribute__((naked)) void pendsv_handler(void) {
#ifdef __thumb__
    __asm__("mrs r0, psp\n stmdb r0!, {r4-r11}\n bl switch_task\n ldmia r0!, {r4-r11}\n"
            "msr psp, r0\n mvn lr, #2\n bx lr");
#endif
}

KEEP void crunch(void) {
#ifdef NEXT_BUILD
    sum ^= 7;
#endif
    for (uint32_t i = 0; i < 200000; i++)
        sum += i;
}

KEEP int take_turn(int task) {
    crunch();
    INTERRUPT_CONTROL = PEND_SWITCH;
    __asm__ volatile("isb");
    return task + 10;
}

static void run_task(int task) {
    for (;;)
        sum += (uint32_t)take_turn(task);
}

void reset_handler(void) {
    enum { FRAME_WORDS = 16, R0 = 8, PC = 14, XPSR = 15 };
    for (int task = 0; task < 2; task++) {
        uint32_t *frame = saved[task] = &stacks[task][STACK_WORDS - FRAME_WORDS];
        frame[R0] = (uint32_t)task;
        frame[PC] = (uint32_t)(uintptr_t)run_task & ~1U;
        frame[XPSR] = THUMB_STATE;
    }
#ifdef __thumb__
    __asm__ volatile("msr psp, %0" : : "r"(&stacks[2][STACK_WORDS]) : "memory");
#endif
    SYSTICK_RELOAD = 250000;
    SYSTICK_CONTROL = 7;
    for (;;)
        INTERRUPT_CONTROL = PEND_SWITCH;
}

__attribute__((section(".vectors"), used)) static const struct {
    uintptr_t stack;
    void (*handlers[15])(void);
} vectors = {0x20010000, {[0] = reset_handler, [13] = pendsv_handler, [14] = systick_handler}};
