/* 32-bit ARM and Thumb. Compilers do not agree on a frame record, so none is followed. */
#include "unwind/arm.h"

#include <dwarf.h>
#include <elf.h>

#include "base/cursor.h"

enum { SHORTEST_CALL = 2 };

static const uint8_t slots[ARM_REGISTERS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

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

/* A thread's function returns to "mov r7, #1; svc #0", which ends the thread. */
static bool ends_thread(struct span code) {
    static const struct span forms[] = {{"\x01\x70\xa0\xe3\x00\x00\x00\xef", 8}, /* ARM */
                                        {"\x4f\xf0\x01\x07\x00\xdf", 6},         /* Thumb */
                                        {"\x01\x27\x00\xdf", 4}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (span_equal(span_first(code, forms[i].size), forms[i]))
            return true;
    return false;
}

static struct frame_rule translate(const struct arm_frame *frame, struct program_draft *program) {
    program_add(program, DW_OP_bregx, frame->base, frame->size);
    program_add(program, OP_STORE, FRAME_ADDRESS, 0);
    for (unsigned number = 0; number < ARM_REGISTERS; number++) {
        if (!(frame->saved >> number & 1))
            continue;
        program_add(program, DW_OP_bregx, frame->base, frame->saved_at[number]);
        program_add(program, DW_OP_deref, 0, 0);
        program_add(program, OP_STORE, number, 0);
    }
    return (struct frame_rule){.return_address = frame->saved >> ARM_PC & 1 ? ARM_PC : ARM_LR,
                               .keeps_return_address = !(frame->saved >> ARM_LR)};
}

/* Whether the second half of a word is "blx rN", or all of it "bl" or "blx". */
static bool ends_in_thumb_call(uint32_t code) {
    return (code & 0xc000f800) == 0xc000f000 || (code & 0xff870000) == 0x47800000;
}

/* A stripped library has no symbols for its own functions. */
static enum arm_prologue search_prologue(Elf *elf, uint64_t address, struct arm_frame *frame) {
    enum { LONGEST_SEARCH = 4096 };
    size_t size = (size_t)MIN(address, LONGEST_SEARCH);
    struct span code = span_first(elf_bytes_at(elf, address - size), size);
    if (code.size < MAX(size, sizeof(uint32_t)) ||
        !ends_in_thumb_call(load_le32(code.data + size - sizeof(uint32_t))))
        return PROLOGUE_IS_UNKNOWN;
    size_t done = arm_find_thumb_prologue(code);
    return arm_frame_of_prologue(span_after(code, size - done), done, true, frame);
}

static enum arm_prologue read_prologue(struct frame_rules *rules, uint64_t address, bool is_return,
                                       struct arm_frame *frame) {
    const struct function_extent *function = frame_rules_function_at(rules, address - is_return);
    if (!function)
        return is_return ? search_prologue(rules->elf, address, frame) : PROLOGUE_IS_UNKNOWN;
    struct span code =
        span_first(elf_bytes_at(rules->elf, function->start), (size_t)function->size);
    return arm_frame_of_prologue(code, (size_t)(address - function->start), function->mode, frame);
}

/* The index describes a frame once it is made. A stack overflows while it is being made. */
static struct frame_rule find_own_rule(struct frame_rules *rules, uint64_t address, bool is_return,
                                       struct program_draft *program) {
    uint64_t inside = address - (is_return ? SHORTEST_CALL : 0);
    struct arm_frame stated;
    struct arm_frame inferred;
    if (is_return && ends_thread(elf_bytes_at(rules->elf, address)))
        return (struct frame_rule){.is_outermost = true};
    bool is_stated = arm_frame_from_index(rules->elf, inside, &stated);
    if (is_stated && is_return)
        return translate(&stated, program);
    enum arm_prologue prologue = read_prologue(rules, address, is_return, &inferred);
    if (is_stated && prologue != PROLOGUE_MAY_GO_ON)
        return translate(&stated, program);
    if (prologue == PROLOGUE_IS_UNKNOWN || (is_return && !(inferred.saved >> ARM_LR)))
        return (struct frame_rule){0};
    struct frame_rule rule = translate(&inferred, program);
    rule.is_inferred = true;
    return rule;
}

/* After "bl" or "blx", in the instruction set that the address's lowest bit tells. */
static bool follows_call(const struct unwind_source *source, uint64_t address) {
    char before[sizeof(uint32_t)];
    if (!source_read_code(source, (address & ~UINT64_C(1)) - sizeof before, before, sizeof before))
        return false;
    uint32_t code = load_le32(before);
    if (address & 1)
        return ends_in_thumb_call(code);
    return (code & 0x0f000000) == 0x0b000000 || code >> 25 == 0x7d ||
           (code & 0x0ffffff0) == 0x012fff30;
}

const struct architecture architecture_arm = {
    .elf_machine = EM_ARM,
    .word_bytes = 4,
    .register_count = ARM_REGISTERS,
    .pc = ARM_PC,
    .sp = ARM_SP,
    .return_address = ARM_LR,
    .kept_by_calls = REGISTER_BIT(ARM_R12) - REGISTER_BIT(ARM_R4),
    .shortest_call = SHORTEST_CALL,
    .mode_bits = 1, /* Thumb */
    .user_slots = slots,
    .perf_slots = slots,
    .perf_mask = REGISTER_BIT(ARM_REGISTERS) - 1,
    .uname = "armv",
    .system_call_arguments = {0, 1, 2, 3, 4, 5},
    .find_own_rule = find_own_rule,
    .follows_call = follows_call,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .has_trampoline_page = true,
    .signal_slots = slots,
};
