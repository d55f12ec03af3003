/*
 * A synthetic program for x86-64 whose rates follow from counting its instructions. Most of its
 * time goes to one PAUSE, after which a fault does the least harm.
 */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
#define EACH_LIVE ".irp live, rbx, r8, r9, r10, r11, r12, r13, r14\n"

enum { ROUNDS = 200000, CALLS = 40, LONG_CALL_EVERY = 4, TABLE_WORDS = 4096 };

static unsigned long saved_sp, saved_bp;
static volatile unsigned long cell;

/* Of 4,096 words, the first quarter is read at the end. */
volatile unsigned long table[TABLE_WORDS];
volatile unsigned char flag;

/*
 * A loop of 43 instructions. Each of eight registers is live before 32 of them, and r15 before all,
 * so (8 * 32 / 43 + 1) / 16 = 43.5% of faults in the low bits of a register change the result.
 * Of the 41 instructions that write a register, 16 write a live one: 39.0%.
 */
KEEP unsigned long work(void) {
    unsigned long result = 0;
    __asm__ volatile("mov %%rsp, %[sp]; mov %%rbp, %[bp]; mov %[rounds], %%ecx; xor %%r15, %%r15\n"
                     "1:" EACH_LIVE "mov $0, %%\\live\n.endr\n"
                     ".rept 24\nadd $1, %%rsi\n.endr\n" EACH_LIVE "or %%\\live, %%r15\n.endr\n"
                     "pause; dec %%rcx; jg 1b\n"
                     "mov %[sp], %%rsp; mov %[bp], %%rbp; mov %%r15, %%rax"
                     : "=a"(result), [sp] "+m"(saved_sp), [bp] "+m"(saved_bp)
                     : [rounds] "i"(ROUNDS)
                     : "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
                       "r14", "r15", "cc");
    return result;
}

/* Four loads in a row, after a long stretch without one. Each is a quarter of all loads. */
KEEP void load(void) {
    __asm__ volatile("mov %[rounds], %%ecx\n"
                     "1: .rept 24\nadd $1, %%rsi\n.endr\n"
                     ".irp into, r8, r9, r10, r11\nmov (%[cell]), %%\\into\n.endr\n"
                     "pause; dec %%rcx; jg 1b"
                     :
                     : [cell] "r"(&cell), [rounds] "i"(ROUNDS)
                     : "rcx", "rsi", "r8", "r9", "r10", "r11", "cc");
}

/* One call in four runs 60 NOPs, and each has 3 other instructions: 60 of 72 are NOPs. */
__asm__(".text\n.globl brief\n.type brief, @function\n"
        "brief: .cfi_startproc\ntest %edi, %edi; jnz 1f\n.rept 60\nnop\n.endr\n1: ret\n"
        ".cfi_endproc\n.size brief, . - brief");
void brief(int is_short);

int main(int argc, char **argv) {
    unsigned long sum = 0;
    for (int i = 0; i < CALLS; i++)
        brief(i % LONG_CALL_EVERY);
    if (argc > 1 && argv[1][0] == 'l')
        load();
    else
        sum = work();
    for (int i = 0; i < TABLE_WORDS / 4; i++)
        sum |= table[i];
    printf("%lu %d\n", sum, flag);
    return 0;
}
