/*
 * The unwinding tables of 32-bit ARM, as its Exception Handling ABI specifies them. An index that
 * is sorted by address leads to each function's instructions, which move a virtual stack pointer.
 */
#include <gelf.h>

#include "base/cursor.h"
#include "unwind/arm.h"

enum { WORD = 4, ENTRY_BYTES = 2 * WORD, CANNOT_UNWIND = 1, FINISH = 0xb0 };

/* A word that holds an offset from itself has it in 31 bits. */
static uint32_t follow(uint64_t address, uint32_t word) {
    enum { SIGN = 1 << 30 };
    return (uint32_t)address + ((word & INT32_MAX) ^ SIGN) - SIGN;
}

/* The address of the entry for the code at an address, or 0. */
static uint64_t find_entry(Elf *elf, uint64_t address) {
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_ARM_EXIDX; i++)
        if (!gelf_getphdr(elf, i, &segment))
            return 0;
    struct span index = span_first(elf_bytes_at(elf, segment.p_vaddr), (size_t)segment.p_filesz);
    size_t low = 0;
    for (size_t high = index.size / ENTRY_BYTES; low < high;) {
        size_t middle = low + (high - low) / 2;
        size_t at = middle * ENTRY_BYTES;
        if (follow(segment.p_vaddr + at, load_le32(index.data + at)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? segment.p_vaddr + (low - 1) * ENTRY_BYTES : 0;
}

static uint32_t take_word(struct cursor *cursor) {
    return (uint32_t)cursor_little_endian(cursor, WORD);
}

static void add_low_bytes(struct buffer *instructions, uint32_t word, unsigned count) {
    while (count--)
        buffer_add_byte(instructions, word >> 8 * count & UINT8_MAX);
}

/* They are in the entry itself, or in .ARM.extab. False if there are none. */
static bool read_instructions(Elf *elf, uint64_t entry, struct buffer *instructions) {
    enum { SHORT_FORM = 0x80, LAST_LONG_FORM = 0x82 };
    struct cursor words = cursor_over(elf_bytes_at(elf, entry + WORD));
    uint32_t word = take_word(&words);
    if (word == CANNOT_UNWIND)
        return false;
    if (word >> 24 < SHORT_FORM) {
        words = cursor_over(elf_bytes_at(elf, follow(entry + WORD, word)));
        word = take_word(&words);
    }
    unsigned form = word >> 24;
    unsigned more_words = 0;
    if (form < SHORT_FORM) { /* a personality routine; those of GCC and LLVM share what follows */
        word = take_word(&words);
        more_words = word >> 24;
    } else if (form > SHORT_FORM) {
        more_words = word >> 16 & UINT8_MAX;
    }
    add_low_bytes(instructions, word, form > SHORT_FORM ? 2 : 3);
    while (more_words--)
        add_low_bytes(instructions, take_word(&words), WORD);
    return form <= LAST_LONG_FORM && !words.failed;
}

/* The bytes that an instruction pops into coprocessors, or 0 if it is not such a one. */
static uint64_t take_coprocessor_pop(uint8_t code, struct cursor *rest) {
    enum { DOUBLE = 8 };
    uint64_t padding = code < 0xc0 ? WORD : 0; /* as FSTMFDX leaves it */
    if (code == 0xb3 || code == 0xc6 || code == 0xc8 || code == 0xc9)
        return ((cursor_byte(rest) & 0xfU) + 1) * DOUBLE + padding;
    if (code == 0xc7)
        return (uint64_t)__builtin_popcount(cursor_byte(rest)) * WORD;
    if ((code >= 0xb8 && code <= 0xc5) || (code >= 0xd0 && code <= 0xd7))
        return ((code & 7U) + 1) * DOUBLE + padding;
    return 0;
}

static bool pop(struct arm_frame *frame, unsigned mask) {
    for (unsigned number = 0; number < ARM_REGISTERS; number++) {
        if (!(mask >> number & 1))
            continue;
        frame->saved_at[number] = frame->size;
        frame->size += WORD;
    }
    frame->saved |= mask;
    return mask && !(mask >> ARM_SP & 1); /* only a signal's frame has that, and is known */
}

/* False for an instruction that is spare or refuses, or that a rule cannot express. */
static bool perform(struct arm_frame *frame, uint8_t code, struct cursor *rest) {
    if (code < 0x80) {
        uint64_t bytes = ((code & 0x3fU) + 1) * WORD;
        frame->size += code < 0x40 ? bytes : -bytes;
    } else if (code < 0x90) {
        return pop(frame, ((code & 0xfU) << 8 | cursor_byte(rest)) << ARM_R4);
    } else if (code < 0xa0) {
        frame->base = code & 0xfU;
        frame->size = 0;
        return !frame->saved && frame->base != ARM_SP && frame->base != ARM_PC;
    } else if (code < FINISH) {
        return pop(frame, ((2U << (code & 7)) - 1) << ARM_R4 | (code & 8 ? 1U << ARM_LR : 0));
    } else if (code == 0xb1) {
        unsigned mask = cursor_byte(rest);
        return mask < 1U << ARM_R4 && pop(frame, mask);
    } else if (code == 0xb2) {
        frame->size += 0x204 + cursor_varint(rest) * WORD;
    } else {
        uint64_t bytes = take_coprocessor_pop(code, rest);
        frame->size += bytes;
        return bytes;
    }
    return true;
}

bool arm_frame_of_instructions(struct span instructions, struct arm_frame *frame) {
    struct cursor rest = cursor_over(instructions);
    *frame = (struct arm_frame){.base = ARM_SP};
    for (uint8_t code; rest.rest.size && (code = cursor_byte(&rest)) != FINISH;)
        if (!perform(frame, code, &rest))
            return false;
    return !rest.failed;
}

bool arm_frame_from_index(Elf *elf, uint64_t address, struct arm_frame *frame) {
    struct buffer instructions = {0};
    uint64_t entry = find_entry(elf, address);
    bool is_known = entry && read_instructions(elf, entry, &instructions) &&
                    arm_frame_of_instructions(buffer_span(&instructions), frame);
    buffer_free(&instructions);
    return is_known;
}
