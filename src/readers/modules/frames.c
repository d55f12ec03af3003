/* From a recorded address to its frames. */
#include "readers/modules/loaded_code.h"
#include "symbols/stack_namer.h"

/* Many processes run one file, each at its own address, and naming is slow. */
struct known_frames {
    struct frames_key {
        uint64_t address;
        uint64_t owner; /* a pointer, whose low bits tell the unwound_kind */
    } key;
    const struct stack *frames; /* the function at the root, and on it those inlined there */
    bool is_shared;             /* by several functions, or it may turn out to be */
};

static struct known_frames *find_known(struct cache *cache, struct tables *tables,
                                       const void *owner, uint64_t address, uintptr_t kind) {
    struct frames_key key = {address, (uintptr_t)owner | kind};
    struct known_frames *known = POOL_ENTRY(cache_pool(cache, tables), struct known_frames, key);
    tables->weight += known && !known->frames ? ENTRY_WEIGHT : 0; /* so a restart bounds it too */
    return known;
}

static const struct stack *called(struct tables *tables, struct span name) {
    return tables_push(tables, &(struct frame){.function = tables_string(tables, name)}, NULL);
}

static struct location locate(struct loaded_code *loaded, const struct unwound_frame *unwound) {
    return fit_locate(recorded_code_symbols(loaded, (struct recorded_code *)unwound->code),
                      unwound->address - (unwound->kind == UNWOUND_RETURN));
}

/* Frames with no place. NULL if it has no name. */
static const struct stack *find_names(struct loaded_code *loaded, struct tables *tables,
                                      const struct unwound_frame *unwound, const char *called_as) {
    struct recorded_code *code = (struct recorded_code *)unwound->code;
    struct symbol_library *library = loaded->files.library;
    if (unwound->kind == UNWOUND_SIGNAL_FRAME)
        return called(tables, span_of(SIGNAL_FRAME));
    if (code->kind == CODE_OF_ONE_FUNCTION)
        return called(tables, pool_span(code->mapping->module->path));
    struct location location = locate(loaded, unwound);
    location.called_as = called_as;
    struct known_frames *known =
        location.function ? find_known(&loaded->names, tables, location.function,
                                       location.table->has_dwarf ? location.link_address : 0, 0)
                          : NULL;
    if (!known || (known->frames && !called_as))
        return known ? known->frames : NULL;
    if (library)
        library_enter(library, loaded->files.warnings);
    const struct stack *frames =
        name_at(tables, (struct frame){0}, location, loaded->files.warnings);
    if (library)
        library_leave(library);
    known->frames = called_as ? known->frames : frames;
    return frames;
}

static void add_all(frame_list *list, const struct stack *frames) {
    for (; frames; frames = frames->caller)
        VECTOR_PUSH(list, frames->frame);
}

/* The end of the list serves to turn the names round. */
static const struct stack *place(struct tables *tables, const struct stack *names,
                                 struct frame where, frame_list *list) {
    const struct stack *frames =
        names ? NULL : tables_new_stack(tables, tables_frame(tables, &where), NULL);
    size_t count = list->count;
    for (add_all(list, names); list->count > count;) {
        struct frame frame = *list->items[--list->count];
        frame.address = where.address;
        frame.mapping = where.mapping;
        frame.flags |= where.flags;
        frames = tables_new_stack(tables, tables_frame(tables, &frame), frames);
    }
    return frames;
}

static const char *callee_of(struct loaded_code *loaded, const struct unwound_frame *caller) {
    struct symbol_library *library = loaded->files.library;
    if (!caller || !caller->code || caller->kind != UNWOUND_RETURN)
        return NULL;
    struct location location = locate(loaded, caller);
    if (library)
        library_enter(library, loaded->files.warnings);
    const char *name = location_callee(location);
    if (library)
        library_leave(library);
    return name;
}

/* With no lines to find, totals need a frame for each function, and not for each address. */
static bool add_by_function(struct loaded_code *loaded, struct tables *tables,
                            const struct unwound_frame *unwound, frame_list *frames) {
    const struct recorded_code *code = (const struct recorded_code *)unwound->code;
    const struct symbol_table *table = code->symbols.table;
    if (!table || table->has_dwarf || unwound->kind != UNWOUND_INTERRUPTED)
        return false;
    const struct function_range *function = locate(loaded, unwound).function;
    if (!function || function->is_shared)
        return false;
    struct known_frames *known = find_known(&loaded->frames, tables, function, 0, 0);
    if (known && !known->frames) {
        const struct module *module = tables_import_module(tables, code->mapping->module);
        known->frames = place(tables, find_names(loaded, tables, unwound, NULL),
                              (struct frame){.mapping = tables_unplaced(tables, module)}, frames);
    }
    add_all(frames, known ? known->frames : NULL);
    return true;
}

void loaded_code_name(struct loaded_code *loaded, struct tables *tables,
                      const struct unwound_frame *unwound, const struct unwound_frame *caller,
                      bool totals_only, frame_list *frames) {
    struct recorded_code *code = (struct recorded_code *)unwound->code;
    struct frame where = {.address = unwound->address, .flags = FRAME_HAS_ADDRESS};
    if (!code && unwound->kind != UNWOUND_SIGNAL_FRAME) {
        VECTOR_PUSH(frames, tables_frame(tables, &where));
        return;
    }
    if (code && !code->has_sought_symbols)
        recorded_code_symbols(loaded, code);
    if (totals_only && code && add_by_function(loaded, tables, unwound, frames))
        return;
    bool is_shared = totals_only && code && code->file;
    struct known_frames *known =
        find_known(&loaded->frames, tables, is_shared ? (const void *)code->file : code,
                   unwound->address - (is_shared ? code->unwind.bias : 0), unwound->kind);
    const char *called_as = NULL;
    if (known && !known->frames && code) {
        struct location location = locate(loaded, unwound);
        known->is_shared =
            location.function && (location.function->is_shared || location.table->may_hide_folded);
    }
    if (known && known->is_shared && (called_as = callee_of(loaded, caller)))
        known = find_known(&loaded->frames, tables, called_as, (uintptr_t)known, 0);
    if (known && !known->frames) {
        const struct stack *names = find_names(loaded, tables, unwound, called_as);
        where.mapping = code ? processes_import(&loaded->processes, tables, code->mapping) : NULL;
        if (totals_only && names)
            where = (struct frame){.mapping = tables_unplaced(tables, frame_module(&where))};
        known->frames = place(tables, names, where, frames);
    }
    add_all(frames, known ? known->frames : NULL);
}
