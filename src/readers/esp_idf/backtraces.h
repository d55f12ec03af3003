/* The latest backtraces of a log, raw and decoded, which wait for each other. */
#pragma once

#include "model/source.h"

enum backtrace_kind {
    BACKTRACE_RAW,
    BACKTRACE_REGISTERS, /* only the program counter */
    BACKTRACE_DECODED,   /* a sample, unless it is a copy of a raw one */
    BACKTRACE_NAMES,     /* of addresses on the line before; never a sample */
};

struct backtrace_entry {
    const struct frame *frame;
    uint64_t stack_pointer; /* or 0 */
};

struct backtrace {
    enum backtrace_kind kind;
    size_t first, count; /* of the entries, innermost first */
    const char *signal;  /* NULL unless it crashed */
    bool is_partial, is_dropped;
    size_t original; /* from 1, the one that it is a copy of */
};

/* Zeroed backtraces are none. */
struct backtraces {
    VECTOR(struct backtrace) list;
    VECTOR(struct backtrace_entry) entries;
};

/* Whether one that is not decoded has that address. */
bool backtraces_hold(const struct backtraces *backtraces, uint64_t address);

/* Adds them to the batch, and forgets them. */
void backtraces_flush(struct backtraces *backtraces, struct reader *reader);

void backtraces_free(struct backtraces *backtraces);
