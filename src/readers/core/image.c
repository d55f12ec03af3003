#include "readers/core/image.h"

#include <gelf.h>

#include "unwind/frame_rules.h"

enum { MOST_SEGMENTS = 64, MOST_COMPARED_BYTES = MIB };

static struct build_id find_build_id(struct core_file *file, const struct elf_segment *segment) {
    char bytes[KIB];
    struct span notes = core_memory_read(file, segment->address, bytes,
                                         (size_t)MIN(segment->file_size, sizeof bytes));
    while (notes.size) {
        struct cursor cursor = cursor_over(notes);
        struct elf_note note = elf_take_note(&cursor, file->header.layout);
        struct span owner = cursor_bytes(&cursor, note.name_size);
        if (note.data_offset + note.data_size > notes.size)
            break;
        if (note.type == NT_GNU_BUILD_ID && span_equal(owner, (struct span){"GNU", sizeof "GNU"}))
            return build_id_of_bytes(notes.data + note.data_offset, (ssize_t)note.data_size);
        notes = span_after(notes, (size_t)note.next_offset);
    }
    return (struct build_id){{0}};
}

/* Returns how many there are, or 0 unless the core holds them all. */
static size_t read_segments(struct core_file *file, uint64_t start, struct elf_segment *segments) {
    char bytes[MOST_SEGMENTS * sizeof(Elf64_Phdr)];
    struct cursor cursor = cursor_over(core_memory_read(file, start, bytes, sizeof(Elf64_Ehdr)));
    struct elf_header header = elf_take_header(&cursor);
    if (header.type != ET_EXEC && header.type != ET_DYN)
        return 0;
    size_t count = MIN(header.segment_count, MOST_SEGMENTS);
    cursor = cursor_over(core_memory_read(file, start + header.segments_offset, bytes,
                                          count * elf_segment_bytes(header.layout)));
    for (size_t i = 0; i < count; i++)
        segments[i] = elf_take_segment(&cursor, header.layout);
    return cursor.failed ? 0 : count;
}

struct core_image core_image_read(struct core_file *file, uint64_t start) {
    struct elf_segment segments[MOST_SEGMENTS];
    size_t count = read_segments(file, start, segments);
    size_t first = 0;
    while (first < count && segments[first].type != PT_LOAD)
        first++;
    struct core_image image = {start, .has_headers = first < count};
    if (!image.has_headers)
        return image;
    uint64_t bias = start - (segments[first].address - segments[first].offset);
    for (struct elf_segment *segment = segments; segment < segments + count; segment++) {
        segment->address += bias;
        if (segment->type == PT_LOAD)
            image.end = MAX(image.end, segment_end(segment));
        if (segment->type == PT_NOTE && !image.build_id.text[0])
            image.build_id = find_build_id(file, segment);
        if (segment->type == PT_LOAD && segment->flags & PF_X &&
            image.code_count < MOST_CODE_SEGMENTS)
            image.code[image.code_count++] = *segment;
    }
    return image;
}

/* Stripping a file changes its header, which is therefore left out. */
static bool has_other_bytes(struct core_file *file, Elf *elf, const GElf_Phdr *segment,
                            uint64_t bias) {
    uint64_t address = segment->p_vaddr + (segment->p_offset ? 0 : sizeof(Elf64_Ehdr));
    struct span expected = span_first(elf_bytes_at(elf, address), MOST_COMPARED_BYTES);
    for (size_t at = 0; at < expected.size; at += CORE_PAGE_BYTES) {
        char bytes[CORE_PAGE_BYTES];
        struct span held = core_memory_read(file, address + bias + at, bytes,
                                            MIN(sizeof bytes, expected.size - at));
        if (memcmp(held.data, expected.data + at, held.size) != 0)
            return true;
    }
    return false;
}

static bool is_code(const struct core_file *file, uint64_t address) {
    const struct elf_segment *segment = core_segment_at(file, address);
    return !segment || segment->flags & PF_X; /* GDB lists no code */
}

const char *core_image_difference(struct core_file *file, struct image_landmarks landmarks,
                                  Elf *elf, uint64_t bias) {
    GElf_Ehdr header = {0};
    GElf_Phdr segment;
    if (!gelf_getehdr(elf, &header) || header.e_machine != file->header.machine)
        return "architecture";
    if (landmarks.entry && landmarks.entry != header.e_entry + bias)
        return "entry point";
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t address = segment.p_vaddr + bias;
        if (segment.p_type == PT_DYNAMIC && landmarks.dynamic_section &&
            landmarks.dynamic_section != address)
            return "dynamic section";
        if (segment.p_type != PT_LOAD || !segment.p_filesz)
            continue;
        if (segment.p_flags & PF_X && !is_code(file, address + segment.p_filesz - 1))
            return "size";
        if (segment.p_flags == PF_R && has_other_bytes(file, elf, &segment, bias))
            return "constant data";
    }
    return NULL;
}
