/* The native debuggee's state. What it knows of files is kept from one run to the next. */
#pragma once

#include "functions/pattern.h"
#include "inject/native/tracer.h"
#include "live/native/stack_memory.h"
#include "live/native/symbolizer.h"

struct native_debuggee {
    struct debuggee debuggee;
    struct run_tracer tracer;

    /* These belong to breakpoints.c. A campaign has only one place that goes by name. */
    struct place watched;
    struct place_cache places, loader_hooks;

    /* These belong to names.c. */
    struct code_store store;
    struct pool known_regions;
    struct tables tables;
    struct warnings warnings;
    struct live_symbolizer symbolizer;
    struct stack_memory memory;
    unwound_stack frames;
    module_list modules;
    struct function_pattern pattern; /* of the plan's function */
};

static inline struct native_debuggee *native_of(struct debuggee *debuggee) {
    return (struct native_debuggee *)debuggee;
}

/* breakpoints.c, which uses the processor's debug registers, so the code stays as it is. */

uint64_t native_run_to(struct debuggee *debuggee, const struct place *place, uint64_t times);
bool native_is_at(struct debuggee *debuggee, const struct place *place);

/* names.c: the code of the held thread's process. */

void native_locate(struct debuggee *debuggee, struct position *position);
bool native_is_within(struct debuggee *debuggee, const char *function);
const module_list *native_modules(struct debuggee *debuggee);

/* Before each run. It forgets all files once they are many, as when each run builds its own. */
void native_limit_names(struct native_debuggee *native);
