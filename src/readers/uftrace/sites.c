#include "readers/uftrace/sites.h"

static void report_lacking_symbols(struct task_records *records, struct traced_module *module) {
    if (module->lacks_symbols && !module->was_reported)
        reader_report(records->recording->reader, at_record(records, FINDING_TRUNCATED),
                      "the folder has no %.*s.sym, so calls in that module have no names; "
                      "--symbols can give them",
                      SPAN_FORMAT(path_file_name(pool_span(module->path))));
    module->was_reported = true;
}

static bool describe_site(struct task_records *records, struct site *site, uint64_t address) {
    struct reader *reader = records->recording->reader;
    struct location location;
    if (!uftrace_locate(records->recording, records->state, address, &location))
        return false;
    struct frame frame = {.address = address,
                          .mapping = placement_mapping(location.placement, reader->tables),
                          .flags = FRAME_HAS_ADDRESS};
    if (location.symbol)
        frame.function = tables_function(reader->tables, location.symbol->name);
    else if (location.placement)
        report_lacking_symbols(records, location.placement->module);
    site->placement = location.placement;
    site->symbol = location.symbol;
    site->stack = tables_push(reader->tables, &frame, NULL);
    site->function = frame.function ? pool_span(frame.function) : span_of("an unnamed function");
    site->effect = call_effect_of(site->function);
    return memory_check(reader->error);
}

struct site *site_find(struct task_records *records, struct record record) {
    struct reader *reader = records->recording->reader;
    uint64_t address = address_of(record);
    uint64_t key[] = {address, depth_of(record) / SITE_DEPTHS,
                      (uintptr_t)state_placement_at(records->state, address)};
    struct site *site = POOL_ENTRY(cache_pool(&records->sites, reader->tables), struct site, key);
    if (!memory_check(reader->error) || (!site->stack && !describe_site(records, site, address)))
        return NULL;
    if (site->thread != records->thread)
        memset(site->details, 0, sizeof site->details);
    site->thread = records->thread;
    return site;
}

/* An entry's and its exit's are made together, so that consumers find them side by side. */
void site_make_details(struct tables *tables, struct site *site, uint32_t depth) {
    for (enum side side = 0; side < SIDES; side++) {
        struct detail detail = detail_of(site, side, depth);
        const struct detail *made = tables_new_detail(tables, &detail);
        site->details[depth % SITE_DEPTHS][side] = (struct known_detail){made, pool_id(made)};
    }
}
