/*
 * ELF's headers, in either class and byte order. libelf wants them whole and in a file, but a
 * core's may be cut short, and those of its modules lie in the process's memory.
 */
#pragma once

#include <elf.h>

#include "base/cursor.h"

struct elf_layout {
    size_t word_bytes;
    bool is_big_endian;
};

struct elf_header {
    struct elf_layout layout;
    unsigned type, machine;
    uint64_t segments_offset, sections_offset;
    size_t segment_bytes, segment_count, section_bytes, section_count;
};

struct elf_segment {
    uint64_t address, memory_size;
    uint64_t offset, file_size;
    uint32_t type, flags;
};

enum { NOTE_HEADER_BYTES = 12 };

/* A note's name follows its header. The offsets are from the start of the note. */
struct elf_note {
    uint32_t type, name_size, data_size;
    uint64_t data_offset, next_offset;
};

uint64_t elf_take_number(struct cursor *cursor, struct elf_layout layout, size_t width);

static inline uint64_t elf_take_word(struct cursor *cursor, struct elf_layout layout) {
    return elf_take_number(cursor, layout, layout.word_bytes);
}

/* Zeroed if the bytes are not ELF. What they are too short for is 0. */
struct elf_header elf_take_header(struct cursor *cursor);

struct elf_segment elf_take_segment(struct cursor *cursor, struct elf_layout layout);
struct elf_note elf_take_note(struct cursor *cursor, struct elf_layout layout);

static inline size_t elf_segment_bytes(struct elf_layout layout) {
    return layout.word_bytes == sizeof(uint64_t) ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}
