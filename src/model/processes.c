#include "model/processes.h"

const struct address_space *processes_space(const struct process_table *table, uint64_t pid) {
    const struct process *process = pool_find(&table->processes, &pid, sizeof pid);
    return process ? &process->space : NULL;
}

static struct address_space *space_for(struct process_table *table, uint64_t pid) {
    struct process *process = pool_count(&table->processes) < MAX_THREADS
                                  ? POOL_ENTRY(&table->processes, struct process, pid)
                                  : pool_find(&table->processes, &pid, sizeof pid);
    if (process)
        process->space.is_exact |= pid != UNKNOWN || table->changes;
    return process ? &process->space : NULL;
}

/* In a process, a mapping replaces those that it lies over. */
static void load(struct address_space *space, struct segment *segment, uint64_t time_ns) {
    bool replaces = space->is_exact && time_ns != UNKNOWN;
    for (struct segment *other; replaces && (other = address_space_overlap(space, segment));)
        segment_unload(other, time_ns);
    segment_load(segment, time_ns);
}

static void unload_all(struct address_space *space, uint64_t time_ns) {
    VECTOR_EACH (segment, &space->by_address)
        segment_unload(*segment, time_ns);
}

static void inherit(struct process_table *table, struct address_space *child, uint64_t parent_pid,
                    uint64_t time_ns) {
    const struct address_space *parent = processes_space(table, parent_pid);
    if (!parent || parent == child || parent_pid == UNKNOWN)
        return;
    VECTOR_EACH (segment, &parent->by_address) {
        if (!segment_is_loaded(*segment) || table->inherited_segments++ >= MAX_INHERITED_SEGMENTS)
            continue;
        struct segment *copy = address_space_segment(child, (*segment)->mapping);
        if (copy)
            segment_load(copy, time_ns);
    }
}

void processes_take(struct process_table *table, const struct detail *detail, uint64_t time_ns) {
    struct address_space *space =
        is_process_change(detail) ? space_for(table, pid_of(detail)) : NULL;
    if (!space)
        return;
    if (!is_load_or_unload(detail)) {
        unload_all(space, time_ns); /* after a fork too, since a pid may be used again */
        if (detail->type == TRACEMILL_FORK)
            inherit(table, space, detail->parent_pid, time_ns);
        return;
    }
    if (!detail->mapping || !detail->mapping->size)
        return;
    struct segment *segment =
        address_space_segment(space, tables_import_mapping(&table->mappings, detail->mapping));
    if (segment && detail->type == TRACEMILL_LOAD) {
        load(space, segment, time_ns);
    } else if (segment && (segment_is_loaded(segment) || !space->is_exact)) {
        segment_unload(segment, time_ns);
    } else if (segment && time_ns != UNKNOWN) { /* an unload need only say where */
        for (struct segment *other; (other = address_space_overlap(space, segment));)
            segment_unload(other, time_ns);
    }
}

const struct mapping *processes_find(const struct process_table *table, uint64_t pid,
                                     uint64_t address, uint64_t time_ns, const char *module,
                                     struct interval *valid) {
    const struct address_space *shared = processes_space(table, UNKNOWN);
    const struct address_space *own = pid == UNKNOWN ? NULL : processes_space(table, pid);
    if (pid == UNKNOWN && !shared && pool_count(&table->processes) == 1)
        own = &((const struct process *)pool_at(&table->processes, 1))->space;
    const struct segment *segment =
        own ? address_space_find(own, address, time_ns, module, valid) : NULL;
    if (!segment && shared)
        segment = address_space_find(shared, address, time_ns, module, valid);
    return segment ? segment->mapping : NULL;
}

void processes_announce(struct process_table *table, struct batch *batch,
                        const struct detail *change, uint64_t time_ns) {
    batch_add(batch, change, time_ns);
    processes_take(table, change, ++table->changes);
}

const struct mapping *processes_bind(struct process_table *table, struct tables *tables,
                                     uint64_t pid, uint64_t address) {
    const struct mapping *own =
        processes_find(table, pid, address, table->changes, NULL, &ALL_TIME);
    const struct mapping **copy =
        own ? CACHED(&table->imported, tables, const struct mapping *, own) : NULL;
    if (copy && !*copy)
        *copy = tables_import_mapping(tables, own);
    return copy ? *copy : NULL;
}

void processes_free(struct process_table *table) {
    for (size_t id = 1; id <= pool_count(&table->processes); id++)
        address_space_free(&((struct process *)pool_at(&table->processes, id))->space);
    pool_free(&table->processes);
    tables_free(&table->mappings);
    cache_free(&table->imported);
    *table = (struct process_table){0};
}
