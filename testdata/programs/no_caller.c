/* A RISC-V program whose start-up code jumps to `start`, with 0 for a return address. */
static volatile unsigned sink;

__asm__(".globl _start\n"
        "_start: li ra, 0\n"
        "    j start\n");

__attribute__((noinline)) static void spin(void) {
    for (unsigned i = 0; i < 3000; i++)
        sink += i;
}

void start(void) {
    for (;;)
        spin();
}
