/*
 * The handles of the public API. Each call charges its allocations to its handle. The commands use
 * the same handles, and look inside them only for what they print or need for speed.
 */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/readings.h"
#include "analysis/summary.h"
#include "pipeline/trace.h"
#include "symbols/resolver.h"

struct listener {
    tracemill_warning_handler *handler;
    void *context;
};

/* Warnings wait until there is a handler. */
static inline void listener_tell(struct listener listener, struct warnings *warnings) {
    struct buffer scratch = {0};
    for (const char *message; listener.handler && (message = warnings_next(warnings));)
        listener.handler(with_public_names(span_of(message), &scratch).data, listener.context);
    buffer_free(&scratch);
}

struct tracemill_symbols {
    struct symbol_library library; /* all that traces share */

    struct memory_account account;
    struct warnings warnings;
    struct listener listener;
    VECTOR(struct archive_folder) archives; /* that were added; their files are read on demand */
    struct resolver resolver; /* for addresses that come from no trace; redone after each add */
    struct tables strings;
    struct cache names; /* by the address of a name in its symbol file */
    tracemill_frame frame;
    VECTOR(tracemill_frame) inlined; /* into that, innermost first */
};

struct tracemill_trace {
    struct memory_account account;
    struct file_list files;
    struct input_list list;            /* of those files, once that is needed */
    const struct listed_input *inputs; /* all of that list, unless a command chose others */
    size_t input_count;
    struct arena texts; /* of the options */
    struct trace_options options;
    const char *value;
    bool with_findings, by_offsets;

    void (*on_finding)(const tracemill_finding *, void *);
    void (*on_attachment)(const tracemill_attachment *, void *);
    void *finding_context, *attachment_context;
    struct listener listener;

    struct trace *trace; /* once it is open */
    bool started;
    const struct batch *batch;
    size_t next;
    tracemill_event event;
    VECTOR(tracemill_measurement) measurements;
    const struct stack *stack;
    VECTOR(tracemill_frame) frames; /* of `stack`, once they are asked for */
};

/* Finds the inputs among the files, unless they are known. */
bool handle_list(tracemill_trace *trace, tracemill_error *error);

/* Opens the trace, unless it is open. */
bool handle_open(tracemill_trace *trace, tracemill_error *error);

/* The same, for what needs all of it. */
bool handle_start(tracemill_trace *trace, tracemill_error *error);

/* tracemill_write(), into an output that is open. */
bool handle_write(tracemill_trace *trace, const struct sink_format *format, struct output *output,
                  tracemill_error *error);

struct tracemill_table {
    struct memory_account account;
    struct call_table table;
    struct call_tree tree;
    struct summary summary;
    struct readings readings;
    id_list rows; /* of the call table: those that have a stack in the tree */

    tracemill_totals totals;
    tracemill_function function;
    tracemill_stack stack;
    tracemill_row row;
    struct buffer labels[2];
};

/* Zeroed memory for a handle, which has no account yet to charge. */
static inline void *handle_new(size_t size, tracemill_error *error) {
    void *handle = calloc(1, size);
    if (!handle)
        *error = (tracemill_error){.status = TRACEMILL_NO_MEMORY, .message = "out of memory"};
    return handle;
}

static inline tracemill_frame blank_frame(void) {
    return (tracemill_frame){
        .address = UNKNOWN, .line = UNKNOWN, .offset = UNKNOWN, .function_offset = UNKNOWN};
}

static inline tracemill_event blank_event(tracemill_event_type type) {
    return (tracemill_event){.type = type,
                             .count = 1,
                             .time_ns = UNKNOWN,
                             .period_ns = UNKNOWN,
                             .cpu = UNKNOWN,
                             .pid = UNKNOWN,
                             .tid = UNKNOWN,
                             .address = UNKNOWN,
                             .size = UNKNOWN,
                             .depth = UNKNOWN,
                             .offset = UNKNOWN,
                             .parent_pid = UNKNOWN,
                             .checksum = UNKNOWN,
                             .holder = UNKNOWN};
}
