/* Which files a dumped process had mapped as code, and where. */
#pragma once

#include "readers/core/image.h"
#include "readers/core/notes.h"

struct core_mapping {
    uint64_t address, size, offset;
    const char *path, *build_id; /* interned; the build ID is empty if it is not known */
    struct image_landmarks landmarks;
    bool is_checked; /* against the file that was found for it */
};

/* Finding them needs the first three members, and the rest zeroed. */
struct core_mappings {
    struct core_file *file;
    const struct core_process *process;
    struct reader *reader;
    VECTOR(struct core_mapping) all; /* sorted by address */
    struct pool texts;
};

bool core_mappings_find(struct core_mappings *mappings);
void core_mappings_free(struct core_mappings *mappings);

/* For link_map.c. Adds the part of a file that `code` describes. */
void core_mappings_add(struct core_mappings *mappings, struct span path,
                       const struct core_image *image, const struct elf_segment *code,
                       struct image_landmarks landmarks);

/* In link_map.c, for a core with no list of mapped files. */
void core_mappings_follow_link_map(struct core_mappings *mappings);
