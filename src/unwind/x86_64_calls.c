/*
 * Reads calls, jumps and prologues of x86-64. It matches bytes and decodes no whole function, so it
 * may see an instruction that is not there. Each such error makes its answer less sure, not wrong.
 */
#include "base/cursor.h"
#include "base/units.h"
#include "unwind/calls.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    INDIRECT = 0xff, /* a call or a jump, as its ModRM byte says */
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
    LONGEST_CALL = 7,
    LOWEST_FIXED_PROGRAM = 0x200000,
    MOST_JUMPS = 3, /* from one function to the next, between a call and its callee */
};

static unsigned byte_at(struct span code, size_t at) {
    return at < code.size ? (uint8_t)code.data[at] : 0;
}

/* Where the 32-bit displacement that ends at `end` leads, in code that starts at `base`. */
static uint64_t target_before(struct span code, uint64_t base, size_t end) {
    return base + end + (uint64_t)(int32_t)load_le32(code.data + end - sizeof(int32_t));
}

static bool read_slot(const struct unwind_source *source, uint64_t slot, uint64_t *value) {
    return source->read_code && source->read_code(source->context, slot, value, sizeof *value);
}

static bool is_within(struct code_range range, uint64_t address) {
    return address >= range.from && address < range.to;
}

struct call_search {
    const struct unwind_source *source;
    struct code_range callee;
};

static enum call_fit follow(const struct call_search *search, uint64_t target, unsigned jumps);

/* A jump through a pointer is a switch as a rule, unless the frame has just been taken down. */
static bool is_indirect_tail_call(struct span code, size_t at) {
    enum { NEEDS_NO_FRAME = 64, POP = 0x58, LEAVE = 0xc9 };
    if (byte_at(code, at) != INDIRECT || (byte_at(code, at + 1) & 0x38) != 0x20)
        return false;
    size_t start = at - (at && byte_at(code, at - 1) == 0x41);
    unsigned before = start ? byte_at(code, start - 1) : 0;
    return (at < NEEDS_NO_FRAME && before != 0xff) || (before & 0xf8) == POP || before == LEAVE ||
           span_starts(span_after(code, start - 4), "\x48\x83\xc4") ||
           span_starts(span_after(code, start - 7), "\x48\x81\xc4");
}

/* 0 unless there is a jump at that place, to a known address. */
static uint64_t jump_target(const struct call_search *search, struct span code, uint64_t base,
                            size_t at) {
    unsigned first = byte_at(code, at);
    unsigned second = byte_at(code, at + 1);
    uint64_t target = 0;
    if (first == JUMP && at + 5 <= code.size)
        return target_before(code, base, at + 5);
    if (first == 0x0f && (second & 0xf0) == 0x80 && at + 6 <= code.size)
        return target_before(code, base, at + 6);
    if (first == SHORT_JUMP)
        return base + at + 2 + (uint64_t)(int8_t)second;
    if (first == INDIRECT && second == JUMP_THROUGH_SLOT && at + 6 <= code.size)
        read_slot(search->source, target_before(code, base, at + 6), &target);
    return target;
}

/* Through tail calls, and jumps to the part of a function that was set aside as cold. */
static enum call_fit follow_jumps(const struct call_search *search, struct span code,
                                  struct code_range function, unsigned jumps) {
    enum call_fit fit = CALL_IS_OF_ANOTHER;
    for (size_t at = 0; at < code.size && fit != CALL_IS_CERTAIN; at++) {
        uint64_t target = jump_target(search, code, function.from, at);
        bool is_chance = byte_at(code, at) == SHORT_JUMP && target != search->callee.from &&
                         is_within(search->callee, target);
        enum call_fit found = CALL_IS_OF_ANOTHER;
        if (target && !is_within(function, target) && !is_chance)
            found = follow(search, target, jumps + 1);
        if (is_indirect_tail_call(code, at))
            found = MAX(found, CALL_IS_POSSIBLE);
        fit = MAX(fit, found);
    }
    return fit;
}

static enum call_fit follow(const struct call_search *search, uint64_t target, unsigned jumps) {
    const struct unwind_source *source = search->source;
    if (is_within(search->callee, target))
        return CALL_IS_CERTAIN;
    const struct unwind_code *code = source->find_code(source->context, target, false);
    if (!code || jumps > MOST_JUMPS)
        return CALL_IS_ABSENT;
    enum call_fit unknown = jumps ? CALL_IS_ABSENT : CALL_IS_POSSIBLE;
    if (!code->rules)
        return unknown;
    struct span start = elf_bytes_at(code->rules->elf, target - code->bias);
    struct span stub = start;
    span_take(&stub, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    span_take(&stub, "\xf2");             /* bnd */
    if (span_starts(stub, "\xff\x25")) {  /* of the PLT; the slot may not be bound yet */
        uint64_t bound = jump_target(search, stub, target + (start.size - stub.size), 0);
        enum call_fit fit = bound ? follow(search, bound, jumps + 1) : CALL_IS_ABSENT;
        return fit == CALL_IS_ABSENT ? CALL_IS_POSSIBLE : fit;
    }
    struct code_range function = function_around(code, target);
    return function.from == target
               ? follow_jumps(search, function_bytes(code, function), function, jumps)
               : unknown;
}

/* Of a ModRM byte and what follows it. */
static size_t operand_bytes(struct span operand) {
    unsigned mode = byte_at(operand, 0) >> 6;
    unsigned base = byte_at(operand, 0) & 7;
    bool has_index = mode != 3 && base == 4;
    base = has_index ? byte_at(operand, 1) & 7 : base;
    return 1 + (size_t)has_index + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

enum call_fit x86_64_judge_call(const struct unwind_source *source, uint64_t address,
                                struct code_range callee) {
    struct call_search search = {source, callee};
    char bytes[LONGEST_CALL];
    struct span before = {bytes, sizeof bytes};
    if (!source_read_code(source, address - sizeof bytes, bytes, sizeof bytes))
        return CALL_IS_ABSENT;
    uint64_t target = target_before(before, address - sizeof bytes, sizeof bytes);
    if (byte_at(before, LONGEST_CALL - 5) == CALL &&
        source->find_code(source->context, target, false))
        return callee.to ? follow(&search, target, 0) : CALL_IS_POSSIBLE;
    if (byte_at(before, 1) == INDIRECT && byte_at(before, 2) == CALL_THROUGH_SLOT)
        return read_slot(source, target, &target) && target == callee.from ? CALL_IS_CERTAIN
                                                                           : CALL_IS_POSSIBLE;
    for (size_t at = 0; at + 1 < LONGEST_CALL; at++)
        if (byte_at(before, at) == INDIRECT && (byte_at(before, at + 1) & 0x38) == 0x10 &&
            at + 1 + operand_bytes(span_after(before, at + 1)) == LONGEST_CALL)
            return CALL_IS_POSSIBLE;
    return CALL_IS_ABSENT;
}

bool x86_64_takes_address(struct span code, uint64_t base, uint64_t address) {
    enum { LEA = 0x8d, LEA_BYTES = 6 };
    uint32_t immediate = (uint32_t)address; /* for a program that is not moved */
    if (base >= LOWEST_FIXED_PROGRAM && memmem(code.data, code.size, &immediate, sizeof immediate))
        return true;
    for (const char *at = code.data; (at = memchr(at, LEA, code.size - (size_t)(at - code.data)));
         at++) {
        size_t start = (size_t)(at - code.data);
        if (start + LEA_BYTES <= code.size && (byte_at(code, start + 1) & 0xc7) == 0x05 &&
            target_before(code, base, start + LEA_BYTES) == address)
            return true;
    }
    return false;
}

/* How far it may move the stack pointer by "and $-ALIGNMENT", or by "sub" or "mov" of a register.
 */
static uint64_t free_movement(struct span code) {
    enum { RBP_TO_RSP = 0xec };
    uint64_t most = 0;
    for (size_t at = 0; at + 3 < code.size; at++) {
        unsigned operation = byte_at(code, at + 1);
        unsigned operand = byte_at(code, at + 2);
        if ((byte_at(code, at) & 0xfb) != 0x48)
            continue;
        if ((operation == 0x29 || operation == 0x89) && (operand & 0xc7) == 0xc4 &&
            !(operation == 0x89 && byte_at(code, at) == 0x48 && operand == RBP_TO_RSP))
            return UINT64_MAX;
        if (operation == 0x83 && operand == 0xe4)
            most += 0x100 - byte_at(code, at + 3);
        if (operation == 0x81 && operand == 0xe4)
            most += 0x10000 - (byte_at(code, at + 3) | byte_at(code, at + 4) << 8);
    }
    return most;
}

/* What an instruction takes from the stack pointer, or 0. */
static uint64_t room_made_by(struct span code) {
    if (span_starts(code, "\x48\x83\xc4\x80")) /* add $-128 */
        return 128;
    if (span_take(&code, "\x48\x83\xec"))
        return byte_at(code, 0) & 0x7f;
    return span_take(&code, "\x48\x81\xec") && code.size >= sizeof(int32_t)
               ? load_le32(code.data) & INT32_MAX
               : 0;
}

struct frame_shape x86_64_read_prologue(struct span function, unsigned saved_registers) {
    enum { LATEST_START = 256, LONGEST = 96, PUSH = 0x50, ARGUMENT_PADDING = 16 };
    enum { MOST_ARGUMENT_BYTES = 128, PROBED_PAGE = 4096 };
    struct span rest;
    if (!span_split(span_first(function, LATEST_START), "\x48\x89\xe5", NULL, &rest))
        return (struct frame_shape){.most = UINT64_MAX}; /* mov %rsp, %rbp */
    rest = span_after(function, (size_t)(rest.data - function.data));
    uint64_t pushes = 0;
    uint64_t room = 0;
    for (size_t at = 0; at < MIN(rest.size, LONGEST) && !room && byte_at(rest, at) != CALL; at++) {
        pushes += (byte_at(rest, at) & 0xf8) == PUSH;
        room = room_made_by(span_after(rest, at));
    }
    uint64_t saved = sizeof(uint64_t) * MIN(pushes, saved_registers);
    uint64_t usual = (saved + room + 15) / 16 * 16;
    uint64_t movement = room == PROBED_PAGE ? UINT64_MAX : free_movement(function);
    /* A little room may be for one call's arguments, and so not be there during another's. */
    return (struct frame_shape){saved + (room > ARGUMENT_PADDING ? room : 0), usual,
                                saturating_add(usual + MOST_ARGUMENT_BYTES, movement), !movement};
}
