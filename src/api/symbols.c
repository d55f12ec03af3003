/* The public API for symbol files. */
#include "api/handles.h"
#include "symbols/elf.h"

static struct memory_account *enter(tracemill_symbols *symbols) {
    library_enter(&symbols->library, &symbols->warnings);
    return memory_charge(&symbols->account);
}

static void leave(tracemill_symbols *symbols, struct memory_account *outer) {
    memory_charge(outer);
    library_leave(&symbols->library);
    listener_tell(symbols->listener, &symbols->warnings);
}

tracemill_symbols *tracemill_symbols_new(tracemill_error *error) {
    tracemill_symbols *symbols = handle_new(sizeof *symbols, error);
    if (symbols)
        library_init(&symbols->library);
    return symbols;
}

static bool add(tracemill_symbols *symbols, const char *path, struct placement placement,
                tracemill_error *error) {
    struct memory_account *outer = enter(symbols);
    resolver_free(&symbols->resolver);
    bool added = library_add(&symbols->library, path, placement, error);
    leave(symbols, outer);
    return added;
}

bool tracemill_symbols_add(tracemill_symbols *symbols, const char *path, uint64_t address,
                           tracemill_error *error) {
    return add(symbols, path,
               address == UNKNOWN ? AS_LINKED : (struct placement){PLACE_CODE, address}, error);
}

bool tracemill_symbols_add_image(tracemill_symbols *symbols, const char *path, uint64_t base,
                                 tracemill_error *error) {
    return add(symbols, path, (struct placement){PLACE_IMAGE, base}, error);
}

bool tracemill_symbols_use_debuginfod(tracemill_symbols *symbols, tracemill_error *error) {
    struct memory_account *outer = enter(symbols);
    bool opened = debuginfod_open(&symbols->library.servers, error);
    leave(symbols, outer);
    return opened;
}

void tracemill_symbols_on_warning(tracemill_symbols *symbols, tracemill_warning_handler *handler,
                                  void *context) {
    symbols->listener = (struct listener){handler, context};
}

static tracemill_frame resolve(tracemill_symbols *symbols, uint64_t address) {
    struct tables *strings = &symbols->strings;
    if (!symbols->resolver.library) {
        resolver_open(&symbols->resolver, &symbols->library, false);
        resolver_settle(&symbols->resolver);
    }
    if (tables_are_full(strings))
        tables_restart(strings);
    struct location location = resolver_find(&symbols->resolver, query_for(address), &ALL_TIME);
    tracemill_frame frame = blank_frame();
    frame.address = address;
    if (location.table) {
        frame.module = tables_string(strings, span_of(location.table->module));
        frame.build_id = location.table->build_id;
    }
    if (!location.table || !location.function)
        return frame;
    frame.function = tables_function(strings, span_of(location.function->name));
    struct source_positions positions =
        debug_info_find(location.table, location.link_address, &symbols->warnings);
    if (positions.count) { /* the outermost is in that function */
        const struct source_position *outermost = &positions.items[positions.count - 1];
        frame.file = tables_string(strings, span_of(outermost->file));
        frame.line = outermost->line ? outermost->line : UNKNOWN;
    }
    return frame;
}

const tracemill_frame *tracemill_resolve(tracemill_symbols *symbols, uint64_t address,
                                         tracemill_error *error) {
    struct memory_account *outer = enter(symbols);
    symbols->frame = resolve(symbols, address);
    bool resolved = memory_check(error);
    leave(symbols, outer);
    return resolved ? &symbols->frame : NULL;
}

void tracemill_symbols_free(tracemill_symbols *symbols) {
    if (!symbols)
        return;
    resolver_free(&symbols->resolver);
    library_free(&symbols->library);
    tables_free(&symbols->strings);
    warnings_free(&symbols->warnings);
    free(symbols);
}
