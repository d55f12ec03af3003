#include "readers/uftrace/recording.h"

bool uftrace_read(struct recording *recording, struct reader *reader) {
    recording->reader = reader;
    if (!info_read(&recording->info, reader))
        return false;
    specs_read(&recording->rules, &recording->info);
    return task_list_read(&recording->tasks, reader, &recording->info) &&
           event_names_read(&recording->event_names, reader);
}

bool uftrace_locate(struct recording *recording, const struct change *state, uint64_t address,
                    struct location *location) {
    const struct placement *placement = state_placement_at(state, address);
    *location = (struct location){placement, NULL};
    if (!placement)
        return true;
    if (!traced_module_load(placement->module, &recording->tasks.modules, recording->reader))
        return false;
    location->symbol = traced_module_symbol_at(placement->module, address - placement->address);
    if (!location->symbol && !(recording->info.features & FEATURE_RELATIVE_SYMBOLS))
        location->symbol = traced_module_symbol_at(placement->module, address);
    return true;
}

void uftrace_free(struct recording *recording) {
    info_free(&recording->info);
    task_list_free(&recording->tasks);
    specs_free(&recording->rules);
    event_names_free(&recording->event_names);
}
