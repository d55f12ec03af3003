#include "readers/gdb/mi_libraries.h"

static void announce_ranges(struct process_table *processes, struct batch *batch,
                            const struct module *module, const struct mi_value *ranges) {
    const struct mi_value *range = mi_next(ranges, NULL);
    do {
        struct mapping mapping = {.module = module};
        uint64_t to = 0;
        span_to_address(mi_text(range, "from"), &mapping.address);
        span_to_address(mi_text(range, "to"), &to);
        mapping.size = to - MIN(to, mapping.address);
        mapping.flags = (mapping.address || mapping.size ? MAPPING_HAS_ADDRESS : 0U) |
                        (mapping.size ? MAPPING_HAS_SIZE : 0U);
        struct detail load = {.type = TRACEMILL_LOAD,
                              .mapping = tables_mapping(batch->tables, mapping)};
        processes_announce(processes, batch, &load, UNKNOWN);
    } while (range && (range = mi_next(ranges, range)));
}

/* GDB gives only its path. */
static void announce_unload(struct process_table *processes, struct batch *batch,
                            const struct module *module) {
    const struct address_space *space = processes_space(processes, UNKNOWN);
    struct detail unload = {.type = TRACEMILL_UNLOAD};
    for (size_t i = 0; module && space && i < space->by_address.count; i++) {
        const struct segment *segment = space->by_address.items[i];
        const struct module *loaded = segment->mapping->module;
        if (!segment_is_loaded(segment) || !loaded || strcmp(loaded->path, module->path) != 0)
            continue;
        unload.mapping = tables_import_mapping(batch->tables, segment->mapping);
        processes_announce(processes, batch, &unload, UNKNOWN);
    }
    if (!unload.mapping) {
        unload.mapping = tables_unplaced(batch->tables, module);
        batch_add(batch, &unload, UNKNOWN);
    }
}

void mi_libraries_take(struct process_table *processes, struct batch *batch,
                       const struct mi_record *record) {
    bool is_load = span_is(record->class, "library-loaded");
    if (!is_load && !span_is(record->class, "library-unloaded"))
        return;
    const struct module *module =
        tables_module(batch->tables, mi_library_path(record->results), span_of(""));
    if (is_load)
        announce_ranges(processes, batch, module, mi_find(record->results, "ranges"));
    else
        announce_unload(processes, batch, module);
}
