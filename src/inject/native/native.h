/* The native debuggee's state. What it knows of files is kept from one run to the next. */
#pragma once

#include "inject/native/control.h"
#include "live/native/stack_memory.h"
#include "live/native/symbolizer.h"

struct native_debuggee {
    struct debuggee debuggee;
    struct control control;

    struct code_store store;
    struct tables tables;
    struct warnings warnings;
    struct live_symbolizer symbolizer;
    struct pool searches; /* of each image, for the function to break at */
    struct stack_memory memory;
    unwound_stack frames;
};

struct map_view native_view(struct native_debuggee *native);
struct location native_locate(struct native_debuggee *native, const struct code *code,
                              uint64_t address);

/* In calls.c. It uses the processor's debug registers, so the program's code stays as it is. */
uint64_t native_run_to_call(struct debuggee *debuggee, const char *function, uint64_t calls);
void thread_disarm(struct controlled_thread *thread);
