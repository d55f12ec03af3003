/* The state of a run under GDB. */
#pragma once

#include "inject/debuggee.h"
#include "live/gdb/end_condition.h"
#include "live/gdb/module_symbols.h"

struct gdb_debuggee {
    struct debuggee debuggee;
    struct target *target; /* `own.target`, or that of a recording */
    struct end_condition end;
    struct buffer instruction; /* as locate() last read it */
    uint64_t thread;
    bool has_moved; /* since the start */
    bool is_paused; /* for the target's owner, so it neither runs nor steps */

    /* These belong to breakpoints.c. */
    struct place watched;
    address_list addresses, breakpoints;
    bool is_resolved, catches_loads;
    module_list modules;

    struct {
        struct live_program program;
        struct live_run run;
        struct trace_writer writer; /* which is never opened */
        struct target target;
        struct buffer remote;
    } own;
};

static inline struct gdb_debuggee *gdb_debuggee_of(struct debuggee *debuggee) {
    return (struct gdb_debuggee *)debuggee;
}

/* For a stopped program that another has started, and will end. Free it with the next. */
void gdb_debuggee_borrow(struct gdb_debuggee *self, struct target *target,
                         const struct inject_plan *plan);
void gdb_debuggee_free(struct gdb_debuggee *self);

/* True if it stopped at a breakpoint, a load or an exec, and has not ended. */
bool gdb_run_until(struct gdb_debuggee *self, uint64_t deadline_ns);

/* After a stop: whether the target has an owner, and that one wants it back here. */
bool gdb_owner_pauses(const struct gdb_debuggee *self);

/* breakpoints.c. A borrowed target pauses at a breakpoint of its owner's. */

uint64_t gdb_run_to(struct debuggee *debuggee, const struct place *place, uint64_t times);
bool gdb_is_at(struct debuggee *debuggee, const struct place *place);
const module_list *gdb_modules(struct debuggee *debuggee);
void gdb_disarm(struct gdb_debuggee *self);

/* state.c: what the held thread has. */

void gdb_describe_machine(struct gdb_debuggee *self);
pid_t gdb_tid(struct debuggee *debuggee);
uint64_t gdb_address(struct debuggee *debuggee);
void gdb_locate(struct debuggee *debuggee, struct position *position);
bool gdb_is_within(struct debuggee *debuggee, const char *function);
void gdb_list_sections(struct debuggee *debuggee, region_list *writable);
size_t gdb_read_memory(struct debuggee *debuggee, uint64_t address, void *into, size_t size);
bool gdb_write_memory(struct debuggee *debuggee, uint64_t address, struct span bytes);
