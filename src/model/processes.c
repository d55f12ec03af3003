#include "model/processes.h"

struct address_space *processes_space(const struct process_table *table, uint64_t pid) {
    struct process *process = pool_find(&table->processes, &pid, sizeof pid);
    return process ? &process->space : NULL;
}

static struct address_space *space_for(struct process_table *table, uint64_t pid) {
    struct process *process = pool_count(&table->processes) < MAX_THREADS
                                  ? POOL_ENTRY(&table->processes, struct process, pid)
                                  : pool_find(&table->processes, &pid, sizeof pid);
    if (process)
        process->space.is_exact |= pid != UNKNOWN || table->changes;
    table->is_over_limit |= !process;
    return process ? &process->space : NULL;
}

static void unload_overlaps(struct address_space *space, const struct segment *segment,
                            uint64_t time_ns) {
    bool is_known = space->is_exact && time_ns != UNKNOWN;
    for (struct segment *other; is_known && (other = address_space_overlap(space, segment));)
        address_space_unload(space, other, time_ns);
}

static void unload_all(struct address_space *space, uint64_t time_ns) {
    if (time_ns == UNKNOWN)
        return;
    const segment_list *loaded = address_space_list(space);
    VECTOR_EACH (segment, loaded)
        address_space_unload(space, *segment, time_ns);
}

static void inherit(struct process_table *table, struct address_space *child, uint64_t parent_pid,
                    uint64_t time_ns) {
    struct address_space *parent = processes_space(table, parent_pid);
    if (!parent || parent == child || parent_pid == UNKNOWN ||
        table->inherited_segments > MAX_INHERITED_SEGMENTS)
        return;
    const segment_list *loaded = address_space_list(parent);
    VECTOR_EACH (segment, loaded) {
        if (++table->inherited_segments > MAX_INHERITED_SEGMENTS) {
            table->is_over_limit = true;
            return;
        }
        struct segment *copy = address_space_segment(child, (*segment)->mapping);
        if (copy)
            address_space_load(child, copy, time_ns);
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
    if (!segment)
        return;
    if (detail->type == TRACEMILL_LOAD) { /* it replaces those that it lies over */
        unload_overlaps(space, segment, time_ns);
        address_space_load(space, segment, time_ns);
    } else if (segment_is_loaded(segment)) {
        address_space_unload(space, segment, time_ns);
    } else { /* an unload need only say where */
        unload_overlaps(space, segment, time_ns);
    }
}

enum { OWN, SHARED, SPACES };

/* Either may be NULL. */
static void spaces_of(const struct process_table *table, uint64_t pid,
                      struct address_space *spaces[SPACES]) {
    spaces[SHARED] = processes_space(table, UNKNOWN);
    spaces[OWN] = pid == UNKNOWN ? NULL : processes_space(table, pid);
    if (pid == UNKNOWN && !spaces[SHARED] && pool_count(&table->processes) == 1)
        spaces[OWN] = &((struct process *)pool_at(&table->processes, 1))->space;
}

const struct mapping *processes_find(struct process_table *table, uint64_t pid, uint64_t address,
                                     uint64_t time_ns, const char *module, struct interval *valid) {
    struct address_space *spaces[SPACES];
    const struct segment *segment = NULL;
    spaces_of(table, pid, spaces);
    for (size_t i = 0; !segment && i < SPACES; i++)
        segment = spaces[i] ? address_space_find(spaces[i], address, time_ns, module, valid) : NULL;
    return segment ? segment->mapping : NULL;
}

void processes_announce(struct process_table *table, struct batch *batch,
                        const struct detail *change, uint64_t time_ns) {
    batch_add(batch, change, time_ns);
    processes_take(table, change, ++table->changes);
}

const struct mapping *processes_bind(struct process_table *table, struct tables *tables,
                                     uint64_t pid, uint64_t address) {
    struct address_space *spaces[SPACES];
    const struct segment *segment = NULL;
    spaces_of(table, pid, spaces);
    for (size_t i = 0; !segment && i < SPACES; i++) /* announced loads never overlap */
        segment = spaces[i] ? address_space_holder(spaces[i], address, NULL) : NULL;
    return processes_import(table, tables, segment ? segment->mapping : NULL);
}

const struct mapping *processes_import(struct process_table *table, struct tables *tables,
                                       const struct mapping *own) {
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
