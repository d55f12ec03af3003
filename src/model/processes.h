/*
 * What each process had mapped, over time: copied by a fork, and replaced by an exec. Any source
 * may feed it. A zeroed table is empty.
 */
#pragma once

#include "model/address_space.h"
#include "model/batch.h"
#include "model/cache.h"

/* Loads with no pid hold for every process. They are those of the one whose pid is UNKNOWN. */
struct process {
    uint64_t pid;
    struct address_space space;
};

struct process_table {
    struct tables mappings; /* its own copies, which outlive any restart of the trace's tables */
    struct pool processes;
    size_t inherited_segments;
    bool is_over_limit; /* of processes or of inherited mappings, so some lack theirs */
    uint64_t changes;
    struct cache imported;
};

/* Takes a load, an unload, a fork or an exec, and ignores any other event. */
void processes_take(struct process_table *table, const struct detail *detail, uint64_t time_ns);

/* As address_space_find(), in a process and in what all share. The result is the table's own. */
const struct mapping *processes_find(struct process_table *table, uint64_t pid, uint64_t address,
                                     uint64_t time_ns, const char *module, struct interval *valid);

/*
 * For a source that tells of things in the order that they happened, whatever its clock says.
 * The first adds a change to the batch, and the second gives what holds an address after the
 * changes so far, interned in `tables`. Do not mix them with processes_take().
 */
void processes_announce(struct process_table *table, struct batch *batch,
                        const struct detail *change, uint64_t time_ns);
const struct mapping *processes_bind(struct process_table *table, struct tables *tables,
                                     uint64_t pid, uint64_t address);

/* A process's own loads, or for UNKNOWN those that all share. NULL if it has had none. */
struct address_space *processes_space(const struct process_table *table, uint64_t pid);

/* Interns one of the table's mappings in the batch's tables. */
const struct mapping *processes_import(struct process_table *table, struct tables *tables,
                                       const struct mapping *own);

void processes_free(struct process_table *table);
