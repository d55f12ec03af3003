#include "live/native/symbolizer.h"

#include <stdio.h>

#include "base/shared_name.h"
#include "live/native/user_registers.h"
#include "live/process.h"

struct image_symbols {
    const struct image *image;
    struct symbol_library *library; /* the user's, or NULL */
    struct symbol_file file;
    struct symbol_table *table;
    char own_debug_file[sizeof(struct proc_path) + sizeof(struct build_id)];
    bool is_read;
};

struct named_frame {
    struct unwound_frame unwound;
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

struct location live_symbolizer_locate(struct live_symbolizer *symbolizer,
                                       const struct unwound_frame *unwound) {
    const struct code *code = code_of(unwound->code);
    if (!code || !code->image || !image_is_intact(code->image))
        return (struct location){0};
    struct image_symbols *symbols =
        POOL_ENTRY(&symbolizer->symbols, struct image_symbols, code->image);
    if (symbols && !symbols->is_read) {
        symbols->library = symbolizer->library;
        read_symbols(symbols, code->path);
    }
    struct location location = {.table = symbols ? symbols->table : NULL,
                                .link_address = unwound_code_address(NATIVE_ARCHITECTURE, unwound) -
                                                code->unwind.bias};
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

const struct stack *live_symbolizer_frames(struct live_symbolizer *symbolizer,
                                           const struct unwound_frame *unwound) {
    struct tables *tables = symbolizer->tables;
    struct named_frame *named =
        POOL_ENTRY(cache_pool(&symbolizer->frames, tables), struct named_frame, *unwound);
    if (!named || named->frames)
        return named ? named->frames : NULL;
    struct frame frame = {.address = unwound->address,
                          .mapping = mapping_of_code(tables, code_of(unwound->code)),
                          .flags = FRAME_HAS_ADDRESS};
    if (unwound->kind == UNWOUND_SIGNAL_FRAME) {
        frame.function = tables_string(tables, span_of(SIGNAL_FRAME));
        return named->frames = tables_push(tables, &frame, NULL);
    }
    if (symbolizer->library)
        library_enter(symbolizer->library, symbolizer->warnings);
    named->frames =
        name_at(tables, frame, live_symbolizer_locate(symbolizer, unwound), symbolizer->warnings);
    if (symbolizer->library)
        library_leave(symbolizer->library);
    return named->frames;
}

const struct stack *live_symbolizer_called_frames(struct live_symbolizer *symbolizer,
                                                  const struct unwound_frame *unwound,
                                                  const struct unwound_frame *caller) {
    const struct stack *frames = live_symbolizer_frames(symbolizer, unwound);
    if (!frames || !caller || caller->kind != UNWOUND_RETURN ||
        !span_contains(pool_span(frames->frame->function), SHARED_NAME_SEPARATOR))
        return frames;
    if (symbolizer->library)
        library_enter(symbolizer->library, symbolizer->warnings);
    struct location location = live_symbolizer_locate(symbolizer, unwound);
    location.called_as = location_callee(live_symbolizer_locate(symbolizer, caller));
    if (location.called_as)
        frames = name_at(symbolizer->tables, *frames->frame, location, symbolizer->warnings);
    if (symbolizer->library)
        library_leave(symbolizer->library);
    return frames;
}

void live_symbolizer_free(struct live_symbolizer *symbolizer) {
    for (size_t id = 1; id <= pool_count(&symbolizer->symbols); id++)
        symbol_file_free(&((struct image_symbols *)pool_at(&symbolizer->symbols, id))->file);
    pool_free(&symbolizer->symbols);
    cache_free(&symbolizer->frames);
}
