/* The public API for symbol files. */
#include <unistd.h>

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

/* A cut map would give wrong names, so a member that was harmed is not used. */
static bool add_archive(tracemill_symbols *symbols, struct input *input, struct placement placement,
                        tracemill_error *error) {
    struct archive_folder archive = {0};
    if (!archive_folder_unpack(&archive, input, &(struct archive_usage){0}, error) ||
        !(VECTOR_RESERVE(&symbols->archives, symbols->archives.count + 1) || fail_memory(error))) {
        archive_folder_free(&archive);
        return false;
    }
    symbols->archives.items[symbols->archives.count++] = archive;
    VECTOR_EACH (problem, &archive.problems) {
        if (problem->kind == ARCHIVE_IS_DOUBTFUL)
            return fail(error, TRACEMILL_FOREIGN, "%s: %s", archive.folder->name, problem->message);
        if (problem->path)
            unlink(problem->path);
        warn(&symbols->warnings, "%s: %s", archive.folder->name, problem->message);
    }
    return library_add(&symbols->library, archive.folder->path, placement, error);
}

static bool add(tracemill_symbols *symbols, const char *path, struct placement placement,
                tracemill_error *error) {
    struct memory_account *outer = enter(symbols);
    resolver_free(&symbols->resolver);
    struct input *archive = input_open_archive(path);
    bool added = archive ? add_archive(symbols, archive, placement, error)
                         : library_add(&symbols->library, path, placement, error);
    if (!added)
        error_use_public_names(error);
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

static void open_resolver(tracemill_symbols *symbols) {
    resolver_open(&symbols->resolver, &symbols->library, false);
    resolver_settle(&symbols->resolver);
    if (!symbols->resolver.loose.count && !pool_count(&symbols->library.rom.segments))
        warn(&symbols->warnings, "nothing says where these symbols' code is; name one file, with "
                                 "its address if it was moved");
}

/* Demangling would be most of a lookup's time. */
static const char *name_of(tracemill_symbols *symbols, const char *symbol) {
    struct known_name {
        const char *symbol, *name;
    } *known =
        POOL_ENTRY(cache_pool(&symbols->names, &symbols->strings), struct known_name, symbol);
    if (known && !known->name)
        known->name = tables_function(&symbols->strings, span_of(symbol));
    return known ? known->name : NULL;
}

/* The outermost position is in the symbol's own function. */
static void add_positions(tracemill_symbols *symbols, struct location location) {
    struct source_positions positions =
        debug_info_find(location.table, location.link_address, &symbols->warnings);
    for (size_t i = 0; i < positions.count; i++) {
        const struct source_position *position = &positions.items[i];
        tracemill_frame frame = symbols->frame;
        frame.file = tables_string(&symbols->strings, span_of(position->file));
        frame.line = position->line ? position->line : UNKNOWN;
        frame.inlined = i + 1 < positions.count;
        if (frame.inlined && position->function)
            frame.function = name_of(symbols, position->function);
        if (frame.inlined)
            VECTOR_PUSH(&symbols->inlined, frame);
        else
            symbols->frame = frame;
    }
}

static const tracemill_frame *resolve(tracemill_symbols *symbols, uint64_t address, bool with_lines,
                                      tracemill_error *error) {
    struct memory_account *outer = enter(symbols);
    if (!symbols->resolver.library)
        open_resolver(symbols);
    if (tables_are_full(&symbols->strings))
        tables_restart(&symbols->strings);
    struct location location = resolver_find(&symbols->resolver, query_for(address), &ALL_TIME);
    symbols->inlined.count = 0;
    symbols->frame = blank_frame();
    symbols->frame.address = address;
    if (location.table) {
        symbols->frame.module = tables_string(&symbols->strings, span_of(location.table->module));
        symbols->frame.build_id = location.table->build_id;
    }
    if (location.table && location.function) {
        symbols->frame.function = name_of(symbols, location.function->name);
        symbols->frame.function_offset = location.link_address - location.function->start;
        if (with_lines)
            add_positions(symbols, location);
    }
    bool resolved = memory_check(error);
    leave(symbols, outer);
    return resolved ? &symbols->frame : NULL;
}

const tracemill_frame *tracemill_resolve(tracemill_symbols *symbols, uint64_t address,
                                         tracemill_error *error) {
    return resolve(symbols, address, true, error);
}

const tracemill_frame *tracemill_resolve_symbol(tracemill_symbols *symbols, uint64_t address,
                                                tracemill_error *error) {
    return resolve(symbols, address, false, error);
}

const tracemill_frame *tracemill_resolved_at(tracemill_symbols *symbols, size_t index) {
    return index < symbols->inlined.count    ? &symbols->inlined.items[index]
           : index == symbols->inlined.count ? &symbols->frame
                                             : NULL;
}

void tracemill_symbols_free(tracemill_symbols *symbols) {
    if (!symbols)
        return;
    resolver_free(&symbols->resolver);
    library_free(&symbols->library);
    VECTOR_EACH (archive, &symbols->archives)
        archive_folder_free(archive);
    VECTOR_FREE(&symbols->archives);
    tables_free(&symbols->strings);
    cache_free(&symbols->names);
    VECTOR_FREE(&symbols->inlined);
    warnings_free(&symbols->warnings);
    free(symbols);
}
