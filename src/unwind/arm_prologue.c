/*
 * On 32-bit ARM, C is compiled with no unwinding tables unless it asks for them: glibc's abort()
 * has none. Such a function's frame is worked out from the instructions that make it.
 */
#include "base/cursor.h"
#include "unwind/arm.h"

enum { WORD = 4, THUMB_FP = 7, ARM_FP = 11, FIRST_LONG_THUMB = 0xe800 };

/* What an instruction does to the frame. */
struct effect {
    enum { NOTHING, GROWS, SETS_FRAME_POINTER, BRANCHES, COMPUTES_SP, MOVES_SP_OTHERWISE } kind;
    uint32_t bytes;  /* by which the stack grows, or that the frame pointer is above it */
    unsigned pushed; /* a bit for each register that is stored at the new stack pointer */
};

static struct effect push(unsigned registers) {
    return (struct effect){GROWS, (uint32_t)__builtin_popcount(registers) * WORD, registers};
}

static uint32_t rotate_right(uint32_t value, unsigned count) {
    return count ? value >> count | value << (32 - count) : value;
}

static struct effect short_thumb_effect(uint32_t code) {
    if ((code & 0xfe00) == 0xb400) /* push */
        return push((code & 0xff) | (code & 0x100 ? 1U << ARM_LR : 0));
    if ((code & 0xff80) == 0xb080) /* sub sp, #N */
        return (struct effect){GROWS, .bytes = (code & 0x7f) * WORD};
    if ((code & 0xff00) == 0xaf00) /* add r7, sp, #N */
        return (struct effect){SETS_FRAME_POINTER, .bytes = (code & 0xff) * WORD};
    if (code == 0x466f) /* mov r7, sp */
        return (struct effect){.kind = SETS_FRAME_POINTER};
    if ((code & 0xfd87) == 0x4485) /* add sp, rN; mov sp, rN */
        return (struct effect){.kind = COMPUTES_SP};
    if ((code & 0xff80) == 0xb000 || (code & 0xff00) == 0xbc00) /* add sp, #N; pop */
        return (struct effect){.kind = MOVES_SP_OTHERWISE};
    bool branches = (code >= 0xd000 && code >> 8 != 0xdf) || /* b, but not svc */
                    (code & 0xf500) == 0xb100 ||             /* cbz, cbnz */
                    code >> 8 == 0x47 || code >> 8 == 0xbd;  /* bx, blx; pop with pc */
    return (struct effect){.kind = branches ? BRANCHES : NOTHING};
}

/* The first half is the high one. */
static struct effect long_thumb_effect(uint32_t code) {
    uint32_t constant = (code >> 15 & 0x800) | (code >> 4 & 0x700) | (code & 0xff);
    if (code >> 16 == 0xe92d) /* push */
        return push(code & 0xffff);
    if ((code & 0xffff0f00) == 0xf84d0d00) /* str rN, [sp, #-N]! */
        return (struct effect){GROWS, code & 0xff, 1U << (code >> 12 & 0xf)};
    if (code >> 16 == 0xe96d) /* strd, after which single stores follow */
        return (struct effect){.kind = MOVES_SP_OTHERWISE};
    if ((code & 0xffbf0e00) == 0xed2d0a00) /* vpush */
        return (struct effect){GROWS, .bytes = (code & 0xff) * WORD};
    if ((code & 0xfbff8f00) == 0xf2ad0d00) /* subw sp, sp, #N */
        return (struct effect){GROWS, .bytes = constant};
    if ((code & 0xfbff8f00) == 0xf1ad0d00) /* sub.w, whose constant is a rotated byte */
        return (struct effect){
            GROWS, .bytes = constant < 0x400
                                ? constant & 0xff
                                : rotate_right(0x80 | (constant & 0x7f), constant >> 7)};
    if ((code & 0xf8008000) == 0xf0008000 || (code & 0xffff8000) == 0xe8bd8000 ||
        (code & 0xfff0ffe0) == 0xe8d0f000 || code == 0xf85dfb04) /* b, bl; pop with pc; tbb */
        return (struct effect){.kind = BRANCHES};
    if ((code & 0xfe000f00) == 0xea000d00) /* arithmetic on registers, into sp */
        return (struct effect){.kind = COMPUTES_SP};
    bool moves_sp =
        (code & 0xf8000f00) == 0xf0000d00 || code >> 16 == 0xe8bd; /* by a constant; pop */
    return (struct effect){.kind = moves_sp ? MOVES_SP_OTHERWISE : NOTHING};
}

static struct effect arm_effect(uint32_t code) {
    uint32_t constant = rotate_right(code & 0xff, code >> 7 & 0x1e);
    if (code >> 16 == 0xe92d) /* push */
        return push(code & 0xffff);
    if ((code & 0xffff0000) == 0xe52d0000) /* str rN, [sp, #-N]! */
        return (struct effect){GROWS, code & 0xfff, 1U << (code >> 12 & 0xf)};
    if ((code & 0xffbf0e00) == 0xed2d0a00) /* vpush */
        return (struct effect){GROWS, .bytes = (code & 0xff) * WORD};
    if (code >> 12 == 0xe24dd) /* sub sp, sp, #N */
        return (struct effect){GROWS, .bytes = constant};
    if (code >> 12 == 0xe28db || code == 0xe1a0b00d) /* add fp, sp, #N; mov fp, sp */
        return (struct effect){SETS_FRAME_POINTER, .bytes = code >> 12 == 0xe28db ? constant : 0};
    if ((code & 0x0e000000) == 0x0a000000 || (code & 0x0fffffd0) == 0x012fff10 ||
        (code & 0x0fff8000) == 0x08bd8000 || code == 0xe49df004) /* b, bl; bx, blx; pop with pc */
        return (struct effect){.kind = BRANCHES};
    if ((code & 0xfe00f000) == 0xe000d000) /* arithmetic on registers, into sp */
        return (struct effect){.kind = COMPUTES_SP};
    bool moves_sp = (code & 0xfe00f000) == 0xe200d000 || code >> 16 == 0xe8bd ||
                    code >> 16 == 0xe16d; /* by a constant; pop; strd */
    return (struct effect){.kind = moves_sp ? MOVES_SP_OTHERWISE : NOTHING};
}

static struct effect take_effect(struct cursor *code, bool is_thumb) {
    uint32_t first = (uint32_t)cursor_little_endian(code, is_thumb ? 2 : WORD);
    if (!is_thumb)
        return arm_effect(first);
    return first < FIRST_LONG_THUMB
               ? short_thumb_effect(first)
               : long_thumb_effect(first << 16 | (uint32_t)cursor_little_endian(code, 2));
}

/* Until the end, places are from the caller's stack pointer. */
static void save(struct arm_frame *frame, unsigned registers, uint64_t place) {
    for (unsigned number = 0; number < ARM_PC; number++) {
        if (!(registers >> number & 1))
            continue;
        if (!(frame->saved >> number & 1))
            frame->saved_at[number] = place;
        frame->saved |= 1U << number;
        place += WORD;
    }
}

/* Optimised code also points its frame pointer's register at a variable, and later reuses it. */
static bool moves_stack_by_register(struct span function, bool is_thumb) {
    for (struct cursor code = cursor_over(function); code.rest.size;)
        if (take_effect(&code, is_thumb).kind == COMPUTES_SP)
            return true;
    return false;
}

enum arm_prologue arm_frame_of_prologue(struct span function, size_t done, bool is_thumb,
                                        struct arm_frame *frame) {
    struct cursor code = cursor_over(span_first(function, done));
    unsigned fp = is_thumb ? THUMB_FP : ARM_FP;
    uint64_t depth = 0;
    bool has_branched = false;
    *frame = (struct arm_frame){.base = ARM_SP};
    /* A function may branch before it makes its frame, but makes it in one run. */
    while (code.rest.size && frame->base == ARM_SP && !(has_branched && depth)) {
        struct effect effect = take_effect(&code, is_thumb);
        has_branched = effect.kind == BRANCHES;
        if (effect.kind == COMPUTES_SP || effect.kind == MOVES_SP_OTHERWISE || code.failed)
            return PROLOGUE_IS_UNKNOWN;
        if (effect.kind == GROWS) {
            frame->size = depth += effect.bytes;
            save(frame, effect.pushed, -depth);
        } else if (effect.kind == SETS_FRAME_POINTER && frame->saved >> fp & 1 &&
                   moves_stack_by_register(function, is_thumb)) {
            frame->base = fp;
            frame->size = depth - effect.bytes;
        }
    }
    for (unsigned number = 0; number < ARM_REGISTERS; number++)
        frame->saved_at[number] += frame->size;
    return has_branched || code.rest.size ? PROLOGUE_IS_OVER : PROLOGUE_MAY_GO_ON;
}

static uint32_t half_before(struct span code, size_t distance) {
    struct cursor cursor = cursor_over(span_after(code, code.size - distance));
    return (uint32_t)cursor_little_endian(&cursor, 2);
}

/* Halves that can start a long instruction pair up. The highest are negative constants. */
static bool starts_instruction(struct span code, size_t distance) {
    enum { FIRST_CONSTANT = 0xfff0 };
    bool starts = true;
    for (size_t back = distance + 2; back <= code.size; back += 2, starts = !starts)
        if (half_before(code, back) < FIRST_LONG_THUMB || half_before(code, back) >= FIRST_CONSTANT)
            break;
    return starts;
}

/* A function that calls has pushed its link register, perhaps just after its arguments. */
size_t arm_find_thumb_prologue(struct span code) {
    enum { LONGEST_DELAY = 16 };
    size_t start = 0;
    for (size_t back = WORD; !start && back <= code.size; back += 2) {
        uint32_t half = half_before(code, back);
        bool pushes_link =
            half >> 8 == 0xb5 || (half == 0xe92d && half_before(code, back - 2) >> ARM_LR == 1);
        if (pushes_link && starts_instruction(code, back))
            start = back;
    }
    for (size_t back = start + 2; start && back <= MIN(code.size, start + LONGEST_DELAY);
         back += 2) {
        uint32_t half = half_before(code, back);
        if ((half & 0xfff8) == 0xb408 || (half & 0xfff9) == 0xb080) /* push {..., r3}; sub sp */
            return back;
        if (half >> 8 == 0xbd || half == 0x4770 || half == 0xe8bd) /* the function before returns */
            break;
    }
    return start;
}
