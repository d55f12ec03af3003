#include "readers/modules/kernel.h"

#include <elf.h>
#include <stdio.h>

#include "base/cursor.h"
#include "readers/modules/files.h"
#include "symbols/debug_file.h"

#define RUNNING_SYMBOLS "/proc/kallsyms"

/* Finds the line with a word, and gives the address in another of its columns. 0 if there is none.
 */
static uint64_t look_up(const char *path, const char *word, size_t word_column,
                        size_t address_column) {
    tracemill_error ignored = {0};
    struct lines lines = {.input = input_open(path, &ignored)};
    uint64_t address = 0;
    bool is_found = false;
    for (struct span line; lines.input && !is_found && lines_next(&lines, &line);) {
        for (size_t column = 0; column <= MAX(word_column, address_column); column++) {
            struct span each = span_take_word(&line);
            is_found |= column == word_column && span_is(each, word);
            if (column == address_column && !span_to_address(each, &address) &&
                !span_to_hex(each, &address))
                address = 0;
        }
    }
    input_close(lines.input);
    lines_free(&lines);
    return is_found ? address : 0;
}

static uint64_t address_of(const char *listing, const char *symbol) {
    return look_up(listing, symbol, 2, 0);
}

static struct build_id running_build(void) {
    tracemill_error ignored = {0};
    struct input *input = input_open("/sys/kernel/notes", &ignored);
    struct cursor notes = cursor_over(input ? input_peek(input, 64 * KIB) : span_of(""));
    struct build_id id = {{0}};
    for (Elf32_Nhdr header; !id.text[0] && notes.rest.size >= sizeof header;) {
        memcpy(&header, cursor_bytes(&notes, sizeof header).data, sizeof header);
        struct span name = cursor_bytes(&notes, (header.n_namesz + UINT64_C(3)) / 4 * 4);
        struct span value = cursor_bytes(&notes, (header.n_descsz + UINT64_C(3)) / 4 * 4);
        if (header.n_type == NT_GNU_BUILD_ID && span_starts(name, "GNU") && !notes.failed)
            id = build_id_of_bytes(value.data, (ssize_t)header.n_descsz);
    }
    input_close(input);
    return id;
}

/* With no build ID, the size of the image tells builds apart. Releases of perf end it variously. */
static bool is_running(const struct kernel_symbols *kernel) {
    const struct mapping *image = kernel->image;
    uint64_t end = image->address + image->size;
    if (image->module->build_id && strcmp(running_build().text, image->module->build_id) != 0)
        return false;
    return address_of(RUNNING_SYMBOLS, kernel->anchor) == kernel->anchor_address &&
           (image->module->build_id || address_of(RUNNING_SYMBOLS, "_etext") == end ||
            address_of(RUNNING_SYMBOLS, "_edata") == end);
}

static struct symbol_table *load(struct symbol_file *file, const char *path) {
    tracemill_error ignored = {0};
    if (!file->path)
        symbol_file_load(file, path, &ignored);
    return file->tables.count ? file->tables.items : NULL;
}

static struct symbol_table *running_symbols(struct kernel_symbols *kernel) {
    bool may_load = kernel->running.path || (!kernel->has_tried_running && is_running(kernel));
    kernel->has_tried_running = true;
    return may_load ? load(&kernel->running, RUNNING_SYMBOLS) : NULL;
}

struct symbol_table *running_kernel_symbols(struct kernel_symbols *kernel) {
    bool may_load = kernel->running.path ||
                    (!kernel->has_tried_running && address_of(RUNNING_SYMBOLS, "_stext"));
    kernel->has_tried_running = true;
    return may_load ? load(&kernel->running, RUNNING_SYMBOLS) : NULL;
}

/* The copy may be of another boot, which moves all of the image by one amount. */
static struct placed_table saved_symbols(struct kernel_symbols *kernel) {
    struct buffer path = {0};
    struct placed_table placed = {0};
    uint64_t anchor = perf_cache_path(&path, kernel->image->module->build_id, "kallsyms")
                          ? address_of(buffer_text(&path), kernel->anchor)
                          : 0;
    if (anchor)
        placed = (struct placed_table){load(&kernel->saved, buffer_text(&path)),
                                       .bias = kernel->anchor_address - anchor};
    buffer_free(&path);
    return placed;
}

/* "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" are both "snd_pcm" to the kernel. */
static bool is_loaded_there(const struct mapping *mapping) {
    enum { ADDRESS_COLUMN = 5 };
    char name[64];
    const char *given = mapping->module->name + (mapping->module->name[0] == '[');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(given, ".]"), given);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return look_up("/proc/modules", name, 0, ADDRESS_COLUMN) == mapping->address;
}

struct placed_table kernel_symbols_for(struct kernel_symbols *kernel,
                                       const struct mapping *mapping) {
    struct placed_table placed = {0};
    if (!kernel->image || !kernel->anchor_address)
        return placed;
    bool is_image = !strcmp(mapping->module->path, KERNEL_MODULE);
    if (is_image)
        placed = saved_symbols(kernel);
    if (!placed.table && (is_image || is_loaded_there(mapping)))
        placed = (struct placed_table){.table = running_symbols(kernel)};
    return placed;
}

void kernel_symbols_free(struct kernel_symbols *kernel) {
    symbol_file_free(&kernel->saved);
    symbol_file_free(&kernel->running);
}
