/*
 * 32-bit ARM and Thumb, by DWARF rules alone: .ARM.exidx is not read, and compilers do not agree on
 * a frame record.
 */
#include <elf.h>

#include "base/memory.h"
#include "unwind/architecture.h"

enum { R4 = 4, R12 = 12, SP, LR, PC, REGISTERS };

static const uint8_t slots[REGISTERS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, R12, SP, LR, PC};

/* The stack has a ucontext_t, which for rt_sigreturn follows a siginfo_t. */
enum { PLAIN_FRAME = 32, RT_FRAME = 128 + PLAIN_FRAME };

/* "mov r7, #119" for sigreturn or #173 for rt_sigreturn, and then "svc". */
static const struct signal_trampoline trampolines[] = {
    {{"\x77\x70\xa0\xe3\x00\x00\x00\xef", 8}, PLAIN_FRAME}, /* a C library's, in ARM */
    {{"\xad\x70\xa0\xe3\x00\x00\x00\xef", 8}, RT_FRAME},
    {{"\x4f\xf0\x77\x07\x00\xdf", 6}, PLAIN_FRAME}, /* in Thumb */
    {{"\x4f\xf0\xad\x07\x00\xdf", 6}, RT_FRAME},
    {{"\x77\x70\xa0\xe3\x77\x00\x90\xef", 8}, PLAIN_FRAME}, /* the kernel's, in ARM */
    {{"\xad\x70\xa0\xe3\xad\x00\x90\xef", 8}, RT_FRAME},
    {{"\x77\x27\x00\xdf", 4}, PLAIN_FRAME}, /* in Thumb */
    {{"\xad\x27\x00\xdf", 4}, RT_FRAME},
};

const struct architecture architecture_arm = {
    .elf_machine = EM_ARM,
    .word_bytes = 4,
    .register_count = REGISTERS,
    .pc = PC,
    .sp = SP,
    .return_address = LR,
    .kept_by_calls = REGISTER_BIT(R12) - REGISTER_BIT(R4),
    .shortest_call = 2,
    .mode_bits = 1, /* Thumb */
    .user_slots = slots,
    .perf_slots = slots,
    .perf_mask = REGISTER_BIT(REGISTERS) - 1,
    .uname = "armv",
    .system_call_arguments = {0, 1, 2, 3, 4, 5},
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .has_trampoline_page = true,
    .signal_slots = slots,
};
