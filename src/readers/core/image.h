/* An ELF file as the process had it loaded, from whatever the core holds of its first page. */
#pragma once

#include "readers/core/file.h"
#include "symbols/debug_file.h"

enum { MOST_CODE_SEGMENTS = 8 };

struct core_image {
    uint64_t start;
    bool has_headers; /* without them, nothing below is known */
    uint64_t end;
    struct build_id build_id;
    struct elf_segment code[MOST_CODE_SEGMENTS]; /* at their addresses in the process */
    size_t code_count;
};

struct core_image core_image_read(struct core_file *file, uint64_t start);

/* Where the process had parts of a file, each 0 if that is not known. */
struct image_landmarks {
    uint64_t entry, dynamic_section;
};

/*
 * For want of a build ID: what shows that a file, moved by `bias`, is not the one that was loaded.
 * NULL if nothing does.
 */
const char *core_image_difference(struct core_file *file, struct image_landmarks landmarks,
                                  Elf *elf, uint64_t bias);
