#include "readers/perf_data/group.h"

void sample_group_add(struct sample_group *group, const struct detail *detail, uint64_t time_ns,
                      const int64_t *values, const unwound_stack *addresses) {
    VECTOR_PUSH(&group->samples, (struct grouped_sample){*detail, time_ns, group->values.count});
    VECTOR_PUSH(&group->stacks,
                (struct unnamed_stack){group->addresses.count, .count = addresses->count});
    for (size_t i = 0; i < value_count(detail); i++)
        VECTOR_PUSH(&group->values, values[i]);
    VECTOR_EACH (address, addresses)
        VECTOR_PUSH(&group->addresses, *address);
}

void sample_group_flush(struct sample_group *group, struct loaded_code *code, struct batch *batch,
                        const struct read_hints *hints) {
    size_t count = memory_has_failed() ? 0 : group->samples.count;
    loaded_code_name(code, batch->tables, group->addresses.items, group->stacks.items, count,
                     hints->totals_only);
    for (size_t i = 0; i < count; i++) {
        struct grouped_sample *sample = &group->samples.items[i];
        sample->detail.stack = group->stacks.items[i].named;
        sample->detail.flags |= group->stacks.items[i].is_cut ? DETAIL_PARTIAL : 0;
        batch_add_measured(batch,
                           hints->used_once ? batch_own_detail(batch, &sample->detail)
                                            : tables_detail(batch->tables, &sample->detail),
                           sample->time_ns, 1,
                           group->values.items ? &group->values.items[sample->first_value] : NULL);
    }
    group->samples.count = group->stacks.count = group->values.count = group->addresses.count = 0;
}

void sample_group_free(struct sample_group *group) {
    VECTOR_FREE(&group->samples);
    VECTOR_FREE(&group->stacks);
    VECTOR_FREE(&group->values);
    VECTOR_FREE(&group->addresses);
}
