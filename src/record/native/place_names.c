#include "record/native/place_names.h"

#include <stdio.h>

#include "live/process.h"

struct image_symbols {
    const struct image *image;
    struct symbol_library *library; /* the user's, or NULL */
    struct symbol_file file;
    struct symbol_table *table;
    char own_debug_file[sizeof(struct proc_path) + sizeof(struct build_id)];
    bool is_read;
};

struct named_place {
    struct place place;
    const struct stack *frames;
};

/* A process in a container has its own folder of debug files. */
static const char *debug_file_path(void *context, const char *build_id, size_t index) {
    struct image_symbols *symbols = context;
    if (!index) {
        snprintf(symbols->own_debug_file, sizeof symbols->own_debug_file,
                 "/proc/%d/root/usr/lib/debug/.build-id/%.2s/%s.debug", symbols->image->first_user,
                 build_id, build_id + 2);
        return symbols->own_debug_file;
    }
    if (!symbols->library)
        return NULL;
    struct build_finder finder = library_finder(symbols->library);
    return finder.path(finder.context, build_id, index - 1);
}

static void read_symbols(struct image_symbols *symbols, const char *name) {
    char path[32];
    tracemill_error ignored = {0}; /* many files are stripped of every name */
    snprintf(path, sizeof path, "/proc/self/fd/%d", symbols->image->fd);
    struct input *input = input_open(path, &ignored);
    if (input)
        input->name = name;
    symbols->file.finder = (struct build_finder){debug_file_path, symbols};
    if (input && symbol_file_read(&symbols->file, input, &ignored))
        symbols->table = symbols->file.tables.items;
    input_close(input);
    symbols->is_read = true;
}

struct location place_locate(struct place_namer *namer, const struct place *place) {
    const struct code *code = place->code;
    if (!code || !code->image || !image_is_intact(code->image))
        return (struct location){0};
    struct image_symbols *symbols = POOL_ENTRY(&namer->symbols, struct image_symbols, code->image);
    if (symbols && !symbols->is_read) {
        symbols->library = namer->library;
        read_symbols(symbols, code->path);
    }
    struct location location = {.table = symbols ? symbols->table : NULL,
                                .link_address =
                                    place->address - code->bias - (place->kind == PLACE_RETURN)};
    location.function = location.table ? table_find(location.table, location.link_address) : NULL;
    return location;
}

const struct mapping *mapping_of_code(struct tables *tables, const struct code *code) {
    if (!code || !code->path)
        return NULL;
    return tables_mapping(
        tables,
        (struct mapping){code->address, code->size, code->offset,
                         tables_module(tables, span_of(code->path), span_of(code->build_id)),
                         MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE | MAPPING_HAS_OFFSET});
}

const struct stack *place_frames(struct place_namer *namer, const struct place *place) {
    struct tables *tables = namer->tables;
    struct named_place *named =
        POOL_ENTRY(cache_pool(&namer->places, tables), struct named_place, *place);
    if (!named || named->frames)
        return named ? named->frames : NULL;
    struct frame frame = {.address = place->address,
                          .mapping = mapping_of_code(tables, place->code),
                          .flags = FRAME_HAS_ADDRESS};
    if (place->kind == PLACE_SIGNAL_FRAME) {
        frame.function = tables_string(tables, span_of(SIGNAL_FRAME));
        return named->frames = tables_push(tables, &frame, NULL);
    }
    if (namer->library)
        library_enter(namer->library, namer->warnings);
    named->frames = name_at(tables, frame, place_locate(namer, place), namer->warnings);
    if (namer->library)
        library_leave(namer->library);
    return named->frames;
}

void place_namer_free(struct place_namer *namer) {
    for (size_t id = 1; id <= pool_count(&namer->symbols); id++)
        symbol_file_free(&((struct image_symbols *)pool_at(&namer->symbols, id))->file);
    pool_free(&namer->symbols);
    cache_free(&namer->places);
}
