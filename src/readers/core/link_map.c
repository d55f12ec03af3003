/*
 * The modules of a core that lists no files, as QEMU writes it: the program from the auxiliary
 * vector, and the libraries from the list that the dynamic loader keeps for debuggers.
 */
#include <gelf.h>
#include <limits.h>

#include "readers/core/mappings.h"
#include "symbols/library.h"
#include "unwind/frame_rules.h"

enum { MOST_LIBRARIES = 1 << 14, MOST_SEARCHED_BYTES = MIB, MOST_SEARCHED_SEGMENTS = 8 };

/* The words of a `struct r_debug`, and the first of a `struct link_map`. */
enum { DEBUG_VERSION, DEBUG_FIRST_LINK, DEBUG_BREAKPOINT, DEBUG_STATE, DEBUG_LOADER, DEBUG_WORDS };
enum { LINK_BIAS, LINK_PATH, LINK_DYNAMIC_SECTION, LINK_NEXT, LINK_PREVIOUS, LINK_WORDS };

static bool read_words(struct core_file *file, uint64_t address, uint64_t *words, size_t count) {
    struct elf_layout layout = file->header.layout;
    char bytes[MAX((size_t)DEBUG_WORDS, (size_t)LINK_WORDS) * sizeof *words];
    struct cursor cursor =
        cursor_over(core_memory_read(file, address, bytes, count * layout.word_bytes));
    for (size_t i = 0; i < count; i++)
        words[i] = elf_take_word(&cursor, layout);
    return !cursor.failed;
}

/* Empty unless the core holds it to its end. */
static struct span read_path(struct core_file *file, uint64_t address, char path[PATH_MAX]) {
    struct span held = core_memory_read(file, address, path, PATH_MAX);
    size_t size = strnlen(path, held.size);
    return span_first(held, size < held.size ? size : 0);
}

static bool is_debug_record(struct core_file *file, const uint64_t *words, uint64_t loader) {
    if (words[DEBUG_LOADER] != loader)
        return false;
    const struct elf_segment *code = core_segment_at(file, words[DEBUG_BREAKPOINT]);
    uint64_t first[LINK_WORDS];
    return words[DEBUG_BREAKPOINT] > loader && (!code || code->flags & PF_X) &&
           read_words(file, words[DEBUG_FIRST_LINK], first, LINK_WORDS) && !first[LINK_PREVIOUS];
}

/*
 * The program's headers lead to the list, but the core may lack them. Its head is among the
 * loader's variables, and has the loader's own address. Returns 0 if there is none.
 */
static uint64_t find_first_link(struct core_file *file, uint64_t loader) {
    uint64_t address = loader;
    for (size_t i = 0; loader && i < MOST_SEARCHED_SEGMENTS; i++) {
        const struct elf_segment *segment = core_segment_from(file, address);
        if (!segment)
            break;
        uint64_t size = segment->flags & PF_W ? MIN(segment->file_size, MOST_SEARCHED_BYTES) : 0;
        uint64_t words[DEBUG_WORDS];
        for (uint64_t at = 0;
             at < size && read_words(file, segment->address + at, words, DEBUG_WORDS);
             at += file->header.layout.word_bytes)
            if (is_debug_record(file, words, loader))
                return words[DEBUG_FIRST_LINK];
        address = segment_end(segment);
    }
    return 0;
}

static void add_image(struct core_mappings *mappings, struct span path, uint64_t start,
                      struct image_landmarks landmarks) {
    struct core_image image = core_image_read(mappings->file, start);
    for (size_t i = 0; i < image.code_count; i++)
        core_mappings_add(mappings, path, &image, &image.code[i], landmarks);
    /* QEMU leaves out a mapping that is executable and starts with an ELF header. */
    const struct elf_segment *first = core_segment_at(mappings->file, start);
    if (!image.has_headers && first && first->flags & PF_X) {
        struct elf_segment code = {start, .memory_size = segment_end(first) - start};
        core_mappings_add(mappings, path, &image, &code, landmarks);
    }
}

/* The core was written where the program ran, so a relative path most likely starts there. */
static struct span locate(struct core_mappings *mappings, char path[PATH_MAX], uint64_t start) {
    struct core_image image = core_image_read(mappings->file, start);
    const char *folder = mappings->reader->folder;
    if (!folder || path[0] == '/' || !image.build_id.text[0])
        return span_of(path);
    struct buffer joined = {0};
    struct build_id found;
    char whole[PATH_MAX];
    buffer_printf(&joined, "%s/%s", folder, path);
    if (realpath(buffer_text(&joined), whole) && build_id_of_file(whole, &found) &&
        !strcmp(found.text, image.build_id.text))
        memcpy(path, whole, strlen(whole) + 1);
    buffer_free(&joined);
    return span_of(path);
}

/* The loader's path is a constant of the program's. If the core lacks it, the user's file has it.
 */
static struct span find_loader_path(struct core_mappings *mappings, char path[PATH_MAX]) {
    struct symbol_library *library = mappings->reader->settings.symbols;
    struct span found = span_of("[loader]");
    if (!library || !mappings->all.count)
        return found;
    library_enter(library, mappings->reader->warnings);
    const struct candidate *program =
        library_candidates(library, span_base_name(pool_span(mappings->all.items[0].path)));
    struct elf_file file = program ? elf_file_open(program->path) : (struct elf_file){.fd = -1};
    library_leave(library);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++) {
        struct span text = span_first(elf_bytes_at(file.elf, segment.p_vaddr), PATH_MAX);
        if (segment.p_type == PT_INTERP)
            found =
                (struct span){memcpy(path, text.data, text.size), strnlen(text.data, text.size)};
    }
    elf_file_close(file);
    return found;
}

static void add_program(struct core_mappings *mappings, uint64_t dynamic_section) {
    const struct core_process *process = mappings->process;
    uint64_t start = process->program_headers - process->program_headers % CORE_PAGE_BYTES;
    char path[PATH_MAX];
    if (!read_path(mappings->file, process->program_path, path).size)
        memcpy(path, process->name, sizeof process->name);
    add_image(mappings, locate(mappings, path, start), start,
              (struct image_landmarks){process->program_entry, dynamic_section});
}

static void add_library(struct core_mappings *mappings, const uint64_t *link) {
    uint64_t start = link[LINK_BIAS]; /* a library is linked at 0 */
    struct image_landmarks landmarks = {.dynamic_section = link[LINK_DYNAMIC_SECTION]};
    char path[PATH_MAX];
    if (start == mappings->process->vdso)
        return;
    if (read_path(mappings->file, link[LINK_PATH], path).size)
        add_image(mappings, locate(mappings, path, start), start, landmarks);
    else if (start == mappings->process->loader)
        add_image(mappings, find_loader_path(mappings, path), start, landmarks);
}

void core_mappings_follow_link_map(struct core_mappings *mappings) {
    struct core_file *file = mappings->file;
    uint64_t address = find_first_link(file, mappings->process->loader);
    uint64_t link[LINK_WORDS] = {0};
    if (address)
        read_words(file, address, link, LINK_WORDS);
    add_program(mappings, link[LINK_DYNAMIC_SECTION]);
    for (size_t i = 0; link[LINK_NEXT] && i < MOST_LIBRARIES; i++) {
        uint64_t previous = address;
        address = link[LINK_NEXT];
        if (!read_words(file, address, link, LINK_WORDS) || link[LINK_PREVIOUS] != previous)
            break;
        add_library(mappings, link);
    }
    if (mappings->process->loader && (!address || link[LINK_NEXT]))
        reader_remark(mappings->reader, "link_map",
                      "the dynamic loader's list is missing or damaged, so libraries may be too");
}
