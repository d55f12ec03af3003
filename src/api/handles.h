/* What the handles of the public API share. Each call charges its allocations to its handle. */
#pragma once

#include "symbols/resolver.h"

struct listener {
    tracemill_warning_handler *handler;
    void *context;
};

/* Warnings wait until there is a handler. */
static inline void listener_tell(struct listener listener, struct warnings *warnings) {
    for (const char *message; listener.handler && (message = warnings_next(warnings));)
        listener.handler(message, listener.context);
}

struct tracemill_symbols {
    struct symbol_library library; /* all that traces share */

    struct memory_account account;
    struct warnings warnings;
    struct listener listener;
    struct resolver resolver; /* for addresses that come from no trace; redone after each add */
    struct tables strings;
    tracemill_frame frame;
};

/* Zeroed memory for a handle, which has no account yet to charge. */
static inline void *handle_new(size_t size, tracemill_error *error) {
    void *handle = calloc(1, size);
    if (!handle)
        *error = (tracemill_error){.status = TRACEMILL_NO_MEMORY, .message = "out of memory"};
    return handle;
}

static inline tracemill_frame blank_frame(void) {
    return (tracemill_frame){.address = UNKNOWN, .line = UNKNOWN, .offset = UNKNOWN};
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
                             .parent_pid = UNKNOWN};
}
