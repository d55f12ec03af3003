#include <stdio.h>

#include "inject/native/instruction.h"
#include "inject/native/native.h"

enum { MOST_IMAGES = 512 };

struct known_region {
    struct region_key {
        uint64_t address, size, offset, inode;
    } key;
    struct region region;
};

/*
 * A new overlay gives a file a new device number, and it would be read again for each run. So a
 * map starts from the regions of earlier runs, which code_map_read() checks before it keeps them.
 */
static void recall_regions(struct native_debuggee *native, struct code_map *map, pid_t tid) {
    struct code_list rows = {0};
    maps_read(tid, false, &rows);
    map->regions.count = 0;
    VECTOR_EACH (row, &rows.items) {
        struct region_key key = {row->address, row->size, row->offset, row->inode};
        const struct known_region *known = pool_find(&native->known_regions, &key, sizeof key);
        if (known)
            VECTOR_PUSH(&map->regions, known->region);
    }
    code_list_free(&rows);
}

static void remember_regions(struct native_debuggee *native, const struct code_map *map) {
    VECTOR_EACH (region, &map->regions) {
        const struct code *code = region->code;
        struct region_key key = {code->address, code->size, code->offset, region->inode};
        struct known_region *known =
            code->image ? POOL_ENTRY(&native->known_regions, struct known_region, key) : NULL;
        if (known) {
            known->region = *region;
            known->region.checked_in = 0;
        }
    }
}

static bool knows_address(const struct code_map *map, uint64_t address) {
    size_t count = VECTOR_COUNT_UP_TO(&map->regions, address);
    const struct code *code = count ? map->regions.items[count - 1].code : NULL;
    return code && address - code->address < code->size;
}

/* A map mends itself where a stack leads, so it is read anew only if all of it is wanted. */
static struct map_view view_of_held(struct native_debuggee *native, bool wants_all) {
    const struct held_thread *held = &native->tracer.held;
    struct code_map *map = &held->thread->process->map;
    struct map_view view = code_map_view(&native->store, map, held->thread->tid, 0);
    if (wants_all || !knows_address(map, held->state.rip)) {
        recall_regions(native, map, held->thread->tid);
        code_map_read(&view);
        remember_regions(native, map);
    }
    return view;
}

/* The process that an image was first met in may be of an earlier run. */
static void use_present_root(struct native_debuggee *native, const struct code *code) {
    if (code && code->image)
        code->image->first_user = native->tracer.held.thread->tid;
}

static struct location look_up(struct native_debuggee *native, const struct code *code,
                               uint64_t address) {
    struct unwound_frame frame = {address, code ? &code->unwind : NULL, UNWOUND_INTERRUPTED};
    struct symbol_library *library = native->symbolizer.library;
    use_present_root(native, code);
    if (library)
        library_enter(library, &native->warnings);
    struct location location = live_symbolizer_locate(&native->symbolizer, &frame);
    if (library)
        library_leave(library);
    return location;
}

void native_locate(struct debuggee *debuggee, struct position *position) {
    struct native_debuggee *native = native_of(debuggee);
    const struct held_thread *held = &native->tracer.held;
    struct map_view view = view_of_held(native, false);
    const struct code *code = code_at(&view, held->state.rip, true);
    struct location location = look_up(native, code, held->state.rip);
    *position = (struct position){tracer_ordinal(&native->tracer, held->thread),
                                  .address = held->state.rip};
    if (location.function)
        snprintf(position->function, sizeof position->function, "%.*s",
                 SPAN_FORMAT(pool_span(
                     tables_function(&native->tables, span_of(location.function->name)))));
    else if (code && code->path)
        snprintf(position->function, sizeof position->function,
                 code->path[0] == '[' ? "%.*s" : "[%.*s]",
                 SPAN_FORMAT(span_base_name(span_of(code->path))));
    instruction_describe(held, position->instruction, sizeof position->instruction);
}

bool native_is_within(struct debuggee *debuggee, const char *function) {
    struct native_debuggee *native = native_of(debuggee);
    const struct held_thread *held = &native->tracer.held;
    struct map_view view = view_of_held(native, false);
    stack_memory_live(&native->memory, held->thread->tid);
    struct registers registers = registers_of(&held->state);
    stack_memory_unwind(&native->memory, &view, &registers, DEEPEST_STACK, &native->frames);
    if (!native->pattern.text)
        function_pattern_open(&native->pattern, function);
    VECTOR_EACH (frame, &native->frames) {
        use_present_root(native, code_of(frame->code));
        for (const struct stack *at = live_symbolizer_frames(&native->symbolizer, frame); at;
             at = at->caller)
            if (function_pattern_matches(&native->pattern, &native->tables, at->frame))
                return true;
    }
    return false;
}

const module_list *native_modules(struct debuggee *debuggee) {
    struct native_debuggee *native = native_of(debuggee);
    struct map_view view = view_of_held(native, true);
    native->modules.count = 0;
    VECTOR_EACH (region, &view.map->regions) {
        const struct code *code = region->code;
        if (code->image)
            VECTOR_PUSH(&native->modules,
                        (struct loaded_module){code->path,
                                               look_up(native, code, code->address).table,
                                               code->unwind.bias,
                                               code->address - code->offset,
                                               {code->address, code->address + code->size}});
    }
    return &native->modules;
}

void native_limit_names(struct native_debuggee *native) {
    if (pool_count(&native->store.images.by_key) < MOST_IMAGES)
        return;
    place_cache_free(&native->places);
    place_cache_free(&native->loader_hooks);
    pool_free(&native->known_regions);
    live_symbolizer_free(&native->symbolizer);
    code_store_free(&native->store);
}
