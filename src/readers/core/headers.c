#include "readers/core/headers.h"

uint64_t elf_take_number(struct cursor *cursor, struct elf_layout layout, size_t width) {
    uint64_t value = cursor_little_endian(cursor, width);
    return layout.is_big_endian ? __builtin_bswap64(value) >> 8 * (sizeof value - width) : value;
}

static uint16_t take_16(struct cursor *cursor, struct elf_layout layout) {
    return (uint16_t)elf_take_number(cursor, layout, sizeof(uint16_t));
}

static uint32_t take_32(struct cursor *cursor, struct elf_layout layout) {
    return (uint32_t)elf_take_number(cursor, layout, sizeof(uint32_t));
}

struct elf_header elf_take_header(struct cursor *cursor) {
    struct span identity = cursor_bytes(cursor, EI_NIDENT);
    if (!span_starts(identity, ELFMAG))
        return (struct elf_header){0};
    char class = identity.data[EI_CLASS];
    char encoding = identity.data[EI_DATA];
    if ((class != ELFCLASS32 && class != ELFCLASS64) ||
        (encoding != ELFDATA2LSB && encoding != ELFDATA2MSB))
        return (struct elf_header){0};
    struct elf_layout layout = {class == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t),
                                encoding == ELFDATA2MSB};
    struct elf_header header = {.layout = layout};
    header.type = take_16(cursor, layout);
    header.machine = take_16(cursor, layout);
    cursor_bytes(cursor, sizeof(uint32_t) + layout.word_bytes); /* the version and the entry */
    header.segments_offset = elf_take_word(cursor, layout);
    header.sections_offset = elf_take_word(cursor, layout);
    cursor_bytes(cursor, sizeof(uint32_t) + sizeof(uint16_t)); /* flags, and this header's size */
    header.segment_bytes = take_16(cursor, layout);
    header.segment_count = take_16(cursor, layout);
    header.section_bytes = take_16(cursor, layout);
    header.section_count = take_16(cursor, layout);
    take_16(cursor, layout); /* the section of names */
    return header;
}

struct elf_segment elf_take_segment(struct cursor *cursor, struct elf_layout layout) {
    bool is_wide = layout.word_bytes == sizeof(uint64_t);
    struct elf_segment segment = {.type = take_32(cursor, layout)};
    if (is_wide)
        segment.flags = take_32(cursor, layout);
    segment.offset = elf_take_word(cursor, layout);
    segment.address = elf_take_word(cursor, layout);
    elf_take_word(cursor, layout); /* the physical address */
    segment.file_size = elf_take_word(cursor, layout);
    segment.memory_size = elf_take_word(cursor, layout);
    if (!is_wide)
        segment.flags = take_32(cursor, layout);
    elf_take_word(cursor, layout); /* the alignment */
    return segment;
}

static uint64_t padded(uint64_t size) {
    return (size + 3) & ~UINT64_C(3);
}

struct elf_note elf_take_note(struct cursor *cursor, struct elf_layout layout) {
    struct elf_note note = {.name_size = take_32(cursor, layout)};
    note.data_size = take_32(cursor, layout);
    note.type = take_32(cursor, layout);
    note.data_offset = NOTE_HEADER_BYTES + padded(note.name_size);
    note.next_offset = note.data_offset + padded(note.data_size);
    return note;
}
