/* A core's bytes by their offset, and the process's memory by its address, a page at a time. */
#pragma once

#include "model/source.h"
#include "readers/core/headers.h"

enum { CORE_PAGE_BYTES = 4 * KIB, CORE_CACHED_PAGES = 16 };

/* Opening needs a zeroed one. */
struct core_file {
    const char *name;
    int fd;
    bool is_copy;
    uint64_t size;
    uint64_t stated_size;    /* more than `size` if the file was cut short */
    tracemill_error failure; /* of a read */

    struct elf_header header;
    VECTOR(struct elf_segment) memory; /* sorted by address */
    VECTOR(struct elf_segment) notes;

    struct cached_page {
        uint64_t offset;
        size_t size;
        char bytes[CORE_PAGE_BYTES];
    } pages[CORE_CACHED_PAGES];
};

/* Reads the headers. A compressed or piped input is first copied to a temporary file. */
bool core_file_open(struct core_file *file, struct reader *reader);
void core_file_close(struct core_file *file);

/* These two give as many of the bytes as the core holds, from the first on. */
struct span core_file_read(struct core_file *file, uint64_t offset, void *into, size_t size);
struct span core_memory_read(struct core_file *file, uint64_t address, void *into, size_t size);

/* The segment that has an address, or else the next one. NULL if there is none. */
const struct elf_segment *core_segment_from(const struct core_file *file, uint64_t address);

/* NULL if nothing was mapped there. GDB also leaves out the mappings whose bytes it omits. */
static inline const struct elf_segment *core_segment_at(const struct core_file *file,
                                                        uint64_t address) {
    const struct elf_segment *segment = core_segment_from(file, address);
    return segment && segment->address <= address ? segment : NULL;
}

static inline uint64_t segment_end(const struct elf_segment *segment) {
    return saturating_add(segment->address, segment->memory_size);
}
