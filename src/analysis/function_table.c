#include "analysis/function_table.h"

#include "base/worker.h"
#include "functions/runtime.h"
#include "model/label.h"

void site_list_fill(struct site_list *sites, const struct stack_table *stacks,
                    const id_list *used) {
    VECTOR_EACH (named, &sites->frames)
        sites->is_listed.values[pool_id(named->frame)] = false;
    sites->frames.count = 0;
    VECTOR_EACH (stack, used) {
        const struct frame *site = location_site(stacks, tree_item(&stacks->tree, *stack));
        bool *is_listed = site->function ? MEMO(&sites->is_listed, bool, site) : NULL;
        if (is_listed && !*is_listed)
            VECTOR_PUSH(&sites->frames, (struct named_frame){site, 0});
        if (is_listed)
            *is_listed = true;
    }
}

void site_list_free(struct site_list *sites) {
    VECTOR_FREE(&sites->frames);
    memo_free(&sites->is_listed);
}

struct address_function {
    uint64_t address;
    uint32_t function;
};

static uint32_t *place_of(struct unnamed_functions *unnamed, const struct frame *frame,
                          const struct address_range *range) {
    if (range)
        return MEMO_AT(&unnamed->by_range, uint32_t, (size_t)(range - unnamed->ranges.items));
    if (frame_module(frame) || !(frame->flags & FRAME_HAS_ADDRESS))
        return MEMO(&unnamed->by_module, uint32_t, frame_module_name(frame));
    struct address_function *known =
        POOL_ENTRY(&unnamed->by_address, struct address_function, frame->address);
    return known ? &known->function : NULL;
}

uint32_t unnamed_function(struct unnamed_functions *unnamed, struct function_list *list,
                          const struct stack_table *stacks, uint32_t location) {
    struct frame frame = location_frame(stacks, location);
    const struct address_range *range = ranges_find(&unnamed->ranges, &frame);
    uint32_t *known = place_of(unnamed, &frame, range);
    if (!known || *known)
        return known ? *known : 0;
    unnamed->scratch.size = 0;
    if (range)
        range_add_name(&unnamed->scratch, range);
    else
        frame_label(&frame, &unnamed->scratch);
    return *known = function_add(
               list,
               (struct function){.name = arena_copy(&list->texts, buffer_span(&unnamed->scratch)),
                                 .module = frame_module_name(&frame),
                                 .file = frame.file,
                                 .is_unnamed = true,
                                 .is_runtime = frame_module(&frame) && frame_is_runtime(&frame)});
}

void unnamed_functions_free(struct unnamed_functions *unnamed) {
    VECTOR_FREE(&unnamed->ranges);
    memo_free(&unnamed->by_range);
    memo_free(&unnamed->by_module);
    pool_free(&unnamed->by_address);
    buffer_free(&unnamed->scratch);
}

bool stack_table_has_ranges(const struct stack_table *stacks) {
    for (size_t id = 1; id <= pool_count(&stacks->sites.frames); id++)
        if (range_of_frame(pool_at(&stacks->sites.frames, id), &(struct address_range){0}))
            return true;
    return false;
}

struct range_search {
    range_list *ranges;
    const struct stack_table *stacks;
};

static void find_ranges(void *context) {
    range_list *ranges = ((struct range_search *)context)->ranges;
    const struct stack_table *stacks = ((struct range_search *)context)->stacks;
    for (uint32_t location = 1; location <= location_count(stacks); location++) {
        struct frame frame = location_frame(stacks, location);
        struct address_range range;
        if (range_of_frame(&frame, &range))
            VECTOR_PUSH(ranges, range);
    }
    ranges_join(ranges);
}

/* The named functions, before they get their numbers in the table. */
struct named_functions {
    struct function_list list;
    struct memo of_site, numbers;
};

static void identify(struct named_functions *named, const struct stack_table *stacks,
                     const id_list *used) {
    struct site_list sites = {0};
    site_list_fill(&sites, stacks, used);
    functions_identify(&named->list, sites.frames.items, sites.frames.count);
    functions_qualify(&named->list);
    functions_shorten(&named->list);
    VECTOR_EACH (each, &sites.frames) {
        uint32_t *function = MEMO(&named->of_site, uint32_t, each->frame);
        if (function)
            *function = each->function;
    }
    site_list_free(&sites);
}

static uint32_t named_function(struct named_functions *named, struct function_list *list,
                               const struct frame *site) {
    uint32_t id = MEMO_GET(&named->of_site, uint32_t, pool_id(site));
    uint32_t *number = MEMO_AT(&named->numbers, uint32_t, id);
    if (number && !*number)
        *number = function_add(list, *function_at(&named->list, id));
    return number ? *number : 0;
}

bool function_table_build(struct function_table *table, const struct stack_table *stacks,
                          const id_list *used, enum unnamed_code unnamed_code) {
    struct named_functions named = {0};
    struct unnamed_functions unnamed = {0};
    struct side_job ranges = {find_ranges,
                              .context = &(struct range_search){&unnamed.ranges, stacks}};
    if (unnamed_code == ADDRESS_RANGE)
        side_job_start(&ranges);
    identify(&named, stacks, used);
    table->list.texts = named.list.texts;
    if (unnamed_code == ADDRESS_RANGE)
        side_job_finish(&ranges);
    table->of_location = memory_new((size_t)location_count(stacks) + 1, sizeof *table->of_location);
    for (size_t i = 0; table->of_location && i < used->count && !memory_has_failed(); i++) {
        uint32_t location = tree_item(&stacks->tree, used->items[i]);
        if (table->of_location[location])
            continue;
        const struct frame *site = location_site(stacks, location);
        table->of_location[location] =
            site->function ? named_function(&named, &table->list, site)
                           : unnamed_function(&unnamed, &table->list, stacks, location);
    }
    VECTOR_FREE(&named.list.all);
    memo_free(&named.of_site);
    memo_free(&named.numbers);
    unnamed_functions_free(&unnamed);
    return !memory_has_failed();
}

void function_table_free(struct function_table *table) {
    function_list_free(&table->list);
    free(table->of_location);
}
