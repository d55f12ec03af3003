/* Names the frames of one event, with inlined calls and a guess at the caller. */
#pragma once

#include "symbols/resolver.h"

/* Some of the frames that are being named, up to the next part. */
struct stack_part {
    const struct stack *callers; /* that it starts; NULL for the innermost */
    size_t first_frame;
    struct interval valid;
};

/* Set the first group of members. It is used from inside the library. */
struct stack_namer {
    struct resolver *resolver;
    struct tables *tables;
    struct warnings *warnings;
    bool guess_callers;

    struct cache frames, callers;
    VECTOR(struct stack_part) parts;
    VECTOR(const struct frame *) stack;
};

struct named_stack {
    const struct stack *stack;
    struct interval valid; /* when the same stack gets the same names */
    bool has_symbols;      /* the innermost frame's module has */
    bool is_cut;           /* inlined calls made it too deep */
};

struct named_stack name_stack(struct stack_namer *namer, const struct event *event);

static inline bool holds_at(struct interval valid, uint64_t time_ns) {
    return time_ns == UNKNOWN ? valid.from == UNKNOWN || (!valid.from && valid.to == UNKNOWN)
                              : time_ns >= valid.from && time_ns < valid.to;
}

void stack_namer_free(struct stack_namer *namer);

/* The frame under the name of its location, at the root, and on it those that are inlined there. */
const struct stack *name_at(struct tables *tables, struct frame frame, struct location location,
                            struct warnings *warnings);

/*
 * The name of the function that is called where a return address was located, or NULL. As the
 * callee's `called_as`, it settles which of the functions that share its code ran.
 */
const char *location_callee(struct location caller);
