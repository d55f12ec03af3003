#include <elf.h>

#include "base/memory.h"
#include "unwind/calls.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

enum { REGISTERS = RIP + 1, WORD_BYTES = 8 };

static const uint8_t user_slots[REGISTERS] = {
    [R15] = 0,  [R14] = 1,  [R13] = 2,  [R12] = 3,  [RBP] = 4,  [RBX] = 5,
    [R11] = 6,  [R10] = 7,  [R9] = 8,   [R8] = 9,   [RAX] = 10, [RCX] = 11,
    [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = 16, [RSP] = 19};

static const uint8_t perf_slots[REGISTERS] = {
    [RAX] = 0,  [RBX] = 1,  [RCX] = 2,  [RDX] = 3,  [RSI] = 4, [RDI] = 5,
    [RBP] = 6,  [RSP] = 7,  [RIP] = 8,  [R8] = 16,  [R9] = 17, [R10] = 18,
    [R11] = 19, [R12] = 20, [R13] = 21, [R14] = 22, [R15] = 23};

static const uint8_t signal_slots[REGISTERS] = {
    [R8] = 0,   [R9] = 1,   [R10] = 2,  [R11] = 3,  [R12] = 4,  [R13] = 5,
    [R14] = 6,  [R15] = 7,  [RDI] = 8,  [RSI] = 9,  [RBP] = 10, [RBX] = 11,
    [RDX] = 12, [RAX] = 13, [RCX] = 14, [RSP] = 15, [RIP] = 16};

/* "mov $15, %rax; syscall", for which musl and Go have no rule. The stack has a ucontext_t. */
static const struct signal_trampoline trampolines[] = {
    {{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9}, 40},
};

/* Whether the bytes before an address can be a call: a direct one, or one through ModRM. */
static bool follows_call(const struct unwind_source *source, uint64_t address) {
    enum { DIRECT = 0xe8, DIRECT_BYTES = 5, INDIRECT = 0xff, LONGEST = 7 };
    uint8_t before[LONGEST];
    if (!source_read_code(source, address - LONGEST, before, LONGEST))
        return false;
    bool follows = before[LONGEST - DIRECT_BYTES] == DIRECT;
    for (size_t i = 0; i + 1 < LONGEST; i++)
        follows |= before[i] == INDIRECT && (before[i + 1] & 0x38) == 0x10;
    return follows;
}

/* A function that has pushed nothing yet has its return address on top. */
static bool step_from_leaf(const struct unwind_source *source, struct registers *registers) {
    uint64_t pc = 0;
    uint64_t sp = registers->values[RSP];
    if (!source_read_word(source, sp, &pc) || !follows_call(source, pc) ||
        !source->find_code(source->context, pc, false))
        return false;
    registers->known &= architecture_x86_64.kept_by_calls;
    registers_set(registers, RIP, pc);
    registers_set(registers, RSP, sp + WORD_BYTES);
    return true;
}

/* "add $8, %rsp; ret", as in the trampolines that Python makes for each of its functions. */
static bool step_from_wrapper(const struct unwind_source *source, struct registers *registers) {
    static const char epilogue[] = {'\x48', '\x83', '\xc4', WORD_BYTES, '\xc3'};
    char code[sizeof epilogue];
    uint64_t sp = registers->values[RSP] + WORD_BYTES;
    uint64_t pc = 0;
    if (!registers_have(registers, RSP) ||
        !source_read_code(source, registers->values[RIP], code, sizeof code) ||
        memcmp(code, epilogue, sizeof code) != 0 || !source_read_word(source, sp, &pc))
        return false;
    registers_set(registers, RIP, pc);
    registers_set(registers, RSP, sp + WORD_BYTES);
    return true;
}

static bool is_entering_handler(const struct registers *registers) {
    enum { CONTEXT_BYTES = 304 };
    const uint64_t *values = registers->values;
    return registers->known == REGISTER_BIT(REGISTERS) - 1 && !values[RAX] &&
           values[RDX] == values[RSP] + WORD_BYTES && values[RSI] == values[RDX] + CONTEXT_BYTES;
}

const struct architecture architecture_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_bytes = WORD_BYTES,
    .register_count = REGISTERS,
    .pc = RIP,
    .sp = RSP,
    .return_address = RIP,
    .kept_by_calls = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .shortest_call = 1,
    .user_slots = user_slots,
    .perf_slots = perf_slots,
    .perf_mask = 0xff0fff,
    .uname = "x86_64",
    .system_call_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .judge_call = x86_64_judge_call,
    .read_prologue = x86_64_read_prologue,
    .takes_address = x86_64_takes_address,
    .has_frame_records = true,
    .record_ends_frame = true,
    .fp = RBP,
    .step_from_leaf = step_from_leaf,
    .step_from_wrapper = step_from_wrapper,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .signal_slots = signal_slots,
    .is_entering_handler = is_entering_handler,
};
