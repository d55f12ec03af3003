#include "readers/core/mappings.h"

#include "readers/modules/files.h"

void core_mappings_add(struct core_mappings *mappings, struct span path,
                       const struct core_image *image, const struct elf_segment *code,
                       struct image_landmarks landmarks) {
    if (path.size && code->memory_size && mappings->all.count <= MAX_SEGMENTS)
        VECTOR_PUSH(
            &mappings->all,
            (struct core_mapping){code->address, code->memory_size, code->offset,
                                  pool_add_text(&mappings->texts, path),
                                  pool_add_text(&mappings->texts, span_of(image->build_id.text)),
                                  .landmarks = landmarks});
}

/* GDB lists no segment for what it leaves out, which is all code and any mapped data file. */
static bool is_code(const struct core_mappings *mappings, const struct core_image *image,
                    const struct elf_segment *part) {
    const struct elf_segment *listed = core_segment_at(mappings->file, part->address);
    if (listed)
        return listed->flags & PF_X;
    for (size_t i = 0; i < image->code_count; i++)
        if (image->code[i].address < segment_end(part) &&
            part->address < segment_end(&image->code[i]))
            return true;
    /* If it has left out the headers of ELF files too, any file may be one. */
    return !image->has_headers &&
           !core_segment_at(mappings->file, mappings->process->program_headers);
}

/* NT_FILE has a count and a page size, a start, an end and a page for each, and then the paths. */
static bool take_mapped_files(struct core_mappings *mappings) {
    struct elf_layout layout = mappings->file->header.layout;
    struct cursor paths = cursor_over(buffer_span(&mappings->process->mapped_files));
    uint64_t count = elf_take_word(&paths, layout);
    uint64_t page_bytes = elf_take_word(&paths, layout);
    struct cursor places =
        cursor_over(cursor_bytes(&paths, MIN(count, UINT32_MAX) * 3 * layout.word_bytes));
    struct core_image image = {0};
    struct span image_path = {0};
    while (places.rest.size) {
        struct elf_segment part = {.address = elf_take_word(&places, layout)};
        uint64_t end = elf_take_word(&places, layout);
        part.memory_size = end - part.address;
        part.offset = elf_take_word(&places, layout) * page_bytes;
        struct span path = cursor_bytes(&paths, strnlen(paths.rest.data, paths.rest.size));
        cursor_byte(&paths);
        if (paths.failed || end < part.address)
            return false;
        span_take_suffix(&path, " (deleted)");
        bool is_same_file = span_equal(path, image_path);
        /* lld starts a small file's code in its first page, which is then mapped again. */
        struct core_image next =
            part.offset ? (struct core_image){0} : core_image_read(mappings->file, part.address);
        if (!is_same_file || (next.has_headers && part.address >= image.end))
            image = next;
        image_path = path;
        uint64_t entry = mappings->process->program_entry;
        struct image_landmarks landmarks = {.entry =
                                                entry >= part.address && entry < end ? entry : 0};
        if (is_code(mappings, &image, &part))
            core_mappings_add(mappings, path, &image, &part, landmarks);
    }
    return !paths.failed;
}

static void add_vdso(struct core_mappings *mappings) {
    uint64_t start = mappings->process->vdso;
    const struct elf_segment *segment = start ? core_segment_at(mappings->file, start) : NULL;
    if (!segment)
        return;
    struct core_image image = core_image_read(mappings->file, start);
    struct elf_segment code = {start, .memory_size = segment_end(segment) - start};
    core_mappings_add(mappings, span_of(VDSO_MODULE), &image, &code, (struct image_landmarks){0});
}

static int by_address(const void *left, const void *right) {
    return COMPARE(((const struct core_mapping *)left)->address,
                   ((const struct core_mapping *)right)->address);
}

bool core_mappings_find(struct core_mappings *mappings) {
    const struct core_process *process = mappings->process;
    if (process->mapped_files.size && !take_mapped_files(mappings))
        reader_report(mappings->reader, at_offset(FINDING_CORRUPT, process->mapped_files_offset),
                      "the list of mapped files is damaged, so modules may be missing");
    if (!mappings->all.count)
        core_mappings_follow_link_map(mappings);
    add_vdso(mappings);
    VECTOR_SORT(&mappings->all, by_address);
    return mappings->all.count <= MAX_SEGMENTS ||
           reader_refuse(mappings->reader, "mappings of code", MAX_SEGMENTS);
}

void core_mappings_free(struct core_mappings *mappings) {
    VECTOR_FREE(&mappings->all);
    pool_free(&mappings->texts);
}
