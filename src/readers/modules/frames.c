/* From a recorded address to its frames. */
#include "readers/modules/loaded_code.h"
#include "symbols/stack_namer.h"

/* Many processes run one file, each at its own address, and debug information is slow to search. */
struct known_name {
    struct name_key {
        uint64_t link_address;
        uint64_t table;
    } key;
    const struct stack *frames; /* with no place; the function at the root */
};

struct known_frame {
    struct unwound_frame unwound;
    const struct stack *frames;
};

/* NULL if it has no name. */
static const struct stack *find_names(struct loaded_code *loaded, struct tables *tables,
                                      const struct unwound_frame *unwound) {
    struct recorded_code *code = (struct recorded_code *)unwound->code;
    struct symbol_library *library = loaded->files.library;
    if (unwound->kind == UNWOUND_SIGNAL_FRAME || code->kind == CODE_OF_ONE_FUNCTION) {
        struct span name = unwound->kind == UNWOUND_SIGNAL_FRAME
                               ? span_of(SIGNAL_FRAME)
                               : pool_span(code->mapping->module->path);
        return tables_push(tables, &(struct frame){.function = tables_string(tables, name)}, NULL);
    }
    struct placed_table placed = recorded_code_symbols(loaded, code);
    uint64_t address = unwound->address - (unwound->kind == UNWOUND_RETURN);
    struct name_key key = {address - placed.bias, (uintptr_t)placed.table};
    struct known_name *known =
        placed.table ? POOL_ENTRY(cache_pool(&loaded->names, tables), struct known_name, key)
                     : NULL;
    if (!known || known->frames)
        return known && known->frames->frame->function ? known->frames : NULL;
    tables->weight += ENTRY_WEIGHT; /* so that a restart bounds this cache too */
    struct location location = fit_locate(placed, address);
    if (library)
        library_enter(library, loaded->files.warnings);
    known->frames = name_at(tables, (struct frame){0}, location, loaded->files.warnings);
    if (library)
        library_leave(library);
    return location.function ? known->frames : NULL;
}

static void add_all(frame_list *list, const struct stack *frames) {
    for (; frames; frames = frames->caller)
        VECTOR_PUSH(list, frames->frame);
}

/* The end of the list serves to turn the names round. */
static const struct stack *place(struct tables *tables, const struct stack *names,
                                 struct frame where, frame_list *list) {
    const struct stack *frames = names ? NULL : tables_push(tables, &where, NULL);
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

void loaded_code_name(struct loaded_code *loaded, struct tables *tables,
                      const struct unwound_frame *unwound, bool labels_only, frame_list *frames) {
    const struct recorded_code *code = (const struct recorded_code *)unwound->code;
    struct frame where = {.address = unwound->address, .flags = FRAME_HAS_ADDRESS};
    bool may_have_name = code || unwound->kind == UNWOUND_SIGNAL_FRAME;
    const struct stack *names =
        may_have_name && labels_only ? find_names(loaded, tables, unwound) : NULL;
    if (names || !may_have_name) {
        add_all(frames, names ? names : tables_push(tables, &where, NULL));
        return;
    }
    struct known_frame *known =
        POOL_ENTRY(cache_pool(&loaded->frames, tables), struct known_frame, *unwound);
    if (known && !known->frames) {
        tables->weight += ENTRY_WEIGHT;
        where.mapping = code ? processes_import(&loaded->processes, tables, code->mapping) : NULL;
        known->frames = place(tables, find_names(loaded, tables, unwound), where, frames);
    }
    add_all(frames, known ? known->frames : NULL);
}
