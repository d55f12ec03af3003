/*
 * How to get from a frame's registers to its caller's. libdw finds and decodes the rules; they are
 * applied here, because its own unwinder cannot tell the end of a stack from a failure, guesses
 * where a rule fails, and shares nothing between processes.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/pool.h"
#include "record/native/registers.h"
#include "record/native/stack_memory.h"

struct frame_rule {
    const struct operation *program; /* interned; NULL if the file has no rule for the place */
    bool is_signal_frame;            /* the handler returns here, and the caller was interrupted */
    bool is_outermost;
    bool starts_here; /* as it does at a function's first instruction */
};

/* Those of one file. A zeroed set is ready. */
struct frame_rules {
    bool has_opened_debug_frame;
    Dwarf_CFI *eh_frame;
    Dwarf *debug_frame;
    struct pool by_place, programs;
};

void frame_rules_open(struct frame_rules *rules, Elf *elf);

/* For the instruction at a link address, or with `is_return` for the call before it. */
struct frame_rule frame_rule_at(struct frame_rules *rules, Elf *elf, uint64_t address,
                                bool is_return);

void frame_rules_free(struct frame_rules *rules);

enum step { STEP_DONE, STEP_FAILED, STEP_NEEDS_REGISTERS };

/* Turns a frame's registers into its caller's. */
enum step frame_rule_apply(struct frame_rule rule, struct stack_memory *memory,
                           struct registers *registers);

/* What a rule is made of: DWARF operations, in expressions that each end in OP_STORE. */
struct operation {
    uint64_t code, first, second;
};

enum { OP_STORE = 256, FRAME_ADDRESS = REGISTERS /* what the first expression stores */ };
