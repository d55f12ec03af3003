#include "readers/gdb/mi_libraries.h"

typedef VECTOR(uint64_t) address_list;

static address_list *addresses_of(struct mi_libraries *libraries, const struct module *module) {
    const char *path = module ? pool_add_text(&libraries->paths, pool_span(module->path)) : NULL;
    return path ? MEMO(&libraries->addresses, address_list, path) : NULL;
}

static void announce_ranges(struct mi_libraries *libraries, struct batch *batch,
                            const struct module *module, const struct mi_value *ranges) {
    const struct mi_value *range = mi_next(ranges, NULL);
    address_list *addresses = addresses_of(libraries, module);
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
        processes_announce(&libraries->processes, batch, &load, UNKNOWN);
        if (addresses && mapping.size)
            VECTOR_PUSH(addresses, mapping.address);
    } while (range && (range = mi_next(ranges, range)));
}

/* GDB gives only its path. */
static void announce_unload(struct mi_libraries *libraries, struct batch *batch,
                            const struct module *module) {
    address_list *addresses = addresses_of(libraries, module);
    struct detail unload = {.type = TRACEMILL_UNLOAD};
    for (size_t i = 0; addresses && i < addresses->count; i++) {
        const struct mapping *present =
            processes_bind(&libraries->processes, batch->tables, UNKNOWN, addresses->items[i]);
        if (!present || present->module != module)
            continue;
        unload.mapping = present;
        processes_announce(&libraries->processes, batch, &unload, UNKNOWN);
    }
    if (addresses)
        VECTOR_FREE(addresses);
    if (!unload.mapping) {
        unload.mapping = tables_unplaced(batch->tables, module);
        batch_add(batch, &unload, UNKNOWN);
    }
}

void mi_libraries_take(struct mi_libraries *libraries, struct batch *batch,
                       const struct mi_record *record) {
    bool is_load = span_is(record->class, "library-loaded");
    if (!is_load && !span_is(record->class, "library-unloaded"))
        return;
    const struct module *module =
        tables_module(batch->tables, mi_library_path(record->results), span_of(""));
    if (is_load)
        announce_ranges(libraries, batch, module, mi_find(record->results, "ranges"));
    else
        announce_unload(libraries, batch, module);
}

void mi_libraries_free(struct mi_libraries *libraries) {
    for (size_t id = 0; id < MEMO_COUNT(&libraries->addresses, address_list); id++)
        free(MEMO_AT(&libraries->addresses, address_list, id)->items);
    memo_free(&libraries->addresses);
    pool_free(&libraries->paths);
    processes_free(&libraries->processes);
}
