/*
 * How to get from a frame's registers to its caller's. libdw finds and decodes the rules; they are
 * applied here, because its own unwinder cannot tell the end of a stack from a failure, guesses
 * where a rule fails, and shares nothing between processes.
 */
#pragma once

#include "base/pool.h"
#include "symbols/dwarf_file.h"
#include "unwind/source.h"

struct function_extent {
    uint64_t start, size;
    uint64_t mode; /* the architecture's `mode_bits` of its symbol */
    const char *name;
};

/* Those of one file. Any number of processes may share them, but only one thread. */
struct frame_rules {
    Elf *elf;
    const struct architecture *architecture; /* NULL if there is no row for the file's */
    bool has_opened_debug_frame;
    Dwarf_CFI *eh_frame;
    struct dwarf_file debug_frame;
    struct pool by_address, programs;
    bool has_listed_functions;
    VECTOR(struct function_extent) functions; /* sorted by their start */

    /* For calls.c and frame_search.c. */
    bool has_listed_described;
    VECTOR(struct code_range) described; /* the functions in .eh_frame, sorted */
    struct pool calls, shapes;
};

/*
 * Open the file with ELF_C_READ_MMAP_PRIVATE, and for this alone: its other debug sections are
 * hidden. It must outlast the rules.
 */
void frame_rules_open(struct frame_rules *rules, Elf *elf);
void frame_rules_free(struct frame_rules *rules);

/* The bias of a mapping of the file's bytes from `offset` on. False if it has none of its code. */
bool elf_mapping_bias(Elf *elf, uint64_t address, uint64_t size, uint64_t offset, uint64_t *bias);

/* By the file's own symbols. NULL if none covers the link address. */
const struct function_extent *frame_rules_function_at(struct frame_rules *rules, uint64_t address);

/* The rest is for the unwinder itself. */

/* From a link address to the end of its segment. */
struct span elf_bytes_at(Elf *elf, uint64_t address);

/* A zeroed rule says that there is none. */
struct frame_rule {
    const struct operation *program;            /* interned */
    const struct signal_trampoline *trampoline; /* in place of a program */
    uint8_t return_address;                     /* the register that has it, after the program */
    bool keeps_return_address;                  /* in that register */
    bool is_signal_frame; /* the handler returns here, and the caller was interrupted */
    bool is_outermost;
    bool is_inferred; /* from the code, and not stated in a table */
    bool starts_here; /* as it does at a function's first instruction */
};

/* For the instruction at a link address, or with `is_return` for the call before it. */
struct frame_rule frame_rule_at(struct frame_rules *rules, uint64_t address, bool is_return);

/* For code that starts with these bytes, if that is a signal trampoline. */
struct frame_rule frame_rule_of_trampoline(const struct architecture *architecture,
                                           struct span code);

enum step { STEP_DONE, STEP_FAILED, STEP_NEEDS_REGISTERS };

/* Turns a frame's registers into its caller's. */
enum step frame_rule_apply(const struct frame_rule *rule, const struct unwind_source *source,
                           struct registers *registers);

/* What a rule is made of: DWARF operations, in expressions that each end in OP_STORE. */
struct operation {
    uint64_t code, first, second;
};

enum { OP_STORE = 256, FRAME_ADDRESS = MOST_REGISTERS /* what the first expression stores */ };

struct program_draft {
    VECTOR(struct operation) operations;
};

static inline void program_add(struct program_draft *program, uint64_t code, uint64_t first,
                               uint64_t second) {
    VECTOR_PUSH(&program->operations, (struct operation){code, first, second});
}
