#include <elf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "unwind/source.h"

enum { X19 = 19, FP = 29, LR, SP, PC, REGISTERS };

enum { INSTRUCTION_BYTES = 4, LONGEST_LEAF = 4096 };

static const uint8_t slots[REGISTERS] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC};

/* "mov x8, #139; svc #0". The stack has a siginfo_t, and then a ucontext_t. */
static const struct signal_trampoline trampolines[] = {
    {{"\x68\x11\x80\xd2\x01\x00\x00\xd4", 8}, 128 + 184},
};

/* Where the "bl" at an address leads. False for any other instruction. */
static bool find_callee(const struct unwind_source *source, uint64_t address, uint64_t *callee) {
    enum { BL = 0x25, OFFSET_BITS = 26, OFFSET_SIGN = 1 << (OFFSET_BITS - 1) };
    char bytes[INSTRUCTION_BYTES];
    if (!source_read_code(source, address, bytes, sizeof bytes) ||
        load_le32(bytes) >> OFFSET_BITS != BL)
        return false;
    uint64_t offset = load_le32(bytes) % (1U << OFFSET_BITS);
    *callee = address + ((offset ^ OFFSET_SIGN) - OFFSET_SIGN) * INSTRUCTION_BYTES;
    return true;
}

/* "add x29, sp, #N", of which "mov x29, sp" is one. */
static bool sets_frame_pointer(uint32_t instruction) {
    return (instruction & 0xffc003ff) == 0x910003fd;
}

/*
 * The link register may be left over from a call that the function has made. It is the return
 * address only if it follows a call of code that comes here without making a frame record.
 */
static bool step_from_leaf(const struct unwind_source *source, struct registers *registers) {
    char code[LONGEST_LEAF];
    uint64_t caller = source_plain_address(source, registers->values[LR]);
    uint64_t start = 0;
    if (!registers_have(registers, LR) || !find_callee(source, caller - INSTRUCTION_BYTES, &start))
        return false;
    uint64_t size = registers->values[PC] - start;
    if (size > sizeof code || caller - start <= size ||
        !source_read_code(source, start, code, (size_t)size))
        return false;
    for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES)
        if (sets_frame_pointer(load_le32(code + at)))
            return false;
    registers->known &= REGISTER_BIT(FP); /* it may have moved the stack pointer */
    registers_set(registers, PC, caller);
    return true;
}

const struct architecture architecture_aarch64 = {
    .elf_machine = EM_AARCH64,
    .word_bytes = 8,
    .register_count = REGISTERS,
    .pc = PC,
    .sp = SP,
    .return_address = LR,
    .kept_by_calls = REGISTER_BIT(LR) - REGISTER_BIT(X19),
    .shortest_call = INSTRUCTION_BYTES,
    .signature_bits = UINT64_C(0xffff) << 48,
    .user_slots = slots,
    .perf_slots = slots,
    .perf_mask = REGISTER_BIT(REGISTERS) - 1,
    .uname = "aarch64",
    .system_call_arguments = {0, 1, 2, 3, 4, 5},
    .has_frame_records = true,
    .fp = FP,
    .step_from_leaf = step_from_leaf,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .has_trampoline_page = true,
    .signal_slots = slots,
};
