/*
 * Synthetic: calls with frames of several shapes, and two nested signals. It needs no C library,
 * builds for x86-64, aarch64 and 32-bit ARM, and is short enough to step through.
 */
#define KEEP __attribute__((noinline, used))

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#if defined __x86_64__
enum { EXIT = 60, GETPID = 39, KILL = 62, SIGACTION = 13 };
#define START ".cfi_undefined rip; xor %ebp, %ebp; call run; hlt"
#define SYSTEM_CALL "mov %rcx, %r10; mov %r8, %rax; syscall; ret"
#define RESTORER(name, number)                                                                     \
    ".type " #name ", %function\n" #name ": mov $15, %rax; syscall; .size " #name ", 9\n"
#elif defined __aarch64__
enum { EXIT = 93, GETPID = 172, KILL = 129, SIGACTION = 134 };
#define START ".cfi_undefined x30; mov x29, #0; bl run; brk #0"
#define SYSTEM_CALL "mov x8, x4; svc #0; ret"
#else
enum { EXIT = 1, GETPID = 20, KILL = 37, SIGACTION = 174 };
#define START ".cfi_undefined lr; bl run; udf #0"
#define SYSTEM_CALL                                                                                \
    "mov ip, r7; .cfi_register r7, ip; ldr r7, [sp]; svc #0; mov r7, ip; .cfi_restore r7; bx lr"
#ifdef __thumb__
#define MODE ".syntax unified; .thumb_func\n"
#define RESTORER(name, number) MODE #name ": mov.w r7, #" #number "; svc #0\n"
#else
#define RESTORER(name, number) #name ": mov r7, #" #number "; svc #0\n"
#endif
#endif

#ifndef MODE
#define MODE ""
#endif

#define FUNCTION(name, code)                                                                       \
    ".globl " #name "; .type " #name ", %function; .balign 4\n" MODE #name                         \
    ": .cfi_startproc; " code "; .cfi_endproc; .size " #name ", . - " #name "\n"

__asm__(".text\n" FUNCTION(_start, START) ".skip 64\n" FUNCTION(system_call, SYSTEM_CALL));

/* As a C library has them. On aarch64 the kernel's own is used. */
#ifdef RESTORER
__asm__(".text; .balign 4; nop; nop\n" RESTORER(__restore_rt, 173) RESTORER(restore_plain, 119));
void __restore_rt(void);
void restore_plain(void);
#endif

long system_call(long first, long second, long third, long fourth, long number);

enum { SIGUSR1 = 10, SIGUSR2 = 12, SA_SIGINFO = 4, SA_RESTORER = 0x04000000 };

static volatile int total;

KEEP int leaf(int value) {
    return total += value;
}

KEEP int with_large_frame(int value) {
    volatile int numbers[600];
    numbers[value] = leaf(value);
    return numbers[value] + 1;
}

KEEP int with_variable_frame(int value) {
    volatile char *bytes = __builtin_alloca((unsigned)value + 40);
    bytes[value] = 1;
    return with_large_frame(value) + bytes[value];
}

KEEP int recurse(int depth) {
    int result = depth ? recurse(depth - 1) : with_variable_frame(total & 7);
    return total += result + depth;
}

KEEP void raise_signal(int number) {
    total += (int)system_call(system_call(0, 0, 0, 0, GETPID), number, 0, 0, KILL);
}

KEEP void inner_handler(void) {
    total += recurse(1);
    total += (int)system_call(0, 0, 0, 0, EXIT);
}

KEEP void outer_handler(void) {
    raise_signal(SIGUSR2);
    total++;
}

KEEP void handle(int number, void (*handler)(void), unsigned long flags) {
    static struct {
        void (*handler)(void);
        unsigned long flags;
        void (*restorer)(void);
        unsigned mask[2];
    } action;
    action.handler = handler;
    action.flags = flags;
#ifdef RESTORER
    /* GDB knows an x86-64 trampoline by its name, and there both kinds are alike. */
    action.restorer = flags & SA_SIGINFO || sizeof(long) == 8 ? __restore_rt : restore_plain;
    action.flags |= SA_RESTORER;
#endif
    total += (int)system_call(number, (long)&action, 0, sizeof action.mask, SIGACTION);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

KEEP void run(void) {
    total += recurse(2);
    handle(SIGUSR1, outer_handler, 0);
    handle(SIGUSR2, inner_handler, SA_SIGINFO);
    raise_signal(SIGUSR1);
    total++;
}
