/*
 * The code that recorded processes have mapped, for a source that has addresses and no names. It
 * takes changes in the order that they happened, and leads from an address to its unwinding rules
 * and to its frames.
 */
#pragma once

#include "model/processes.h"
#include "readers/modules/jit.h"
#include "readers/modules/kernel.h"
#include "unwind/unwind.h"

enum code_kind {
    CODE_OF_FILE,
    CODE_OF_JIT,
    CODE_OF_KERNEL,
    CODE_OF_ONE_FUNCTION, /* that its module is named for, such as a BPF program */
};

/* What a source says of a mapping. Its module is in the tables of the batch. */
struct code_load {
    uint64_t pid; /* UNKNOWN for the kernel's */
    uint64_t time_ns;
    struct mapping mapping;
    enum code_kind kind;
    uint64_t inode, generation; /* each 0 if it is not known */
};

struct recorded_code {
    struct unwind_code unwind;
    const struct mapping *mapping; /* in the tables of `processes` */
    enum code_kind kind;
    uint64_t inode, generation;
    struct module_file *file; /* once it has been looked for, if it fits the mapping */
    struct placed_table symbols;
    bool has_sought_file, has_sought_symbols;
};

/* A zeroed one needs only the first members of `files`. */
struct loaded_code {
    struct module_files files;
    struct kernel_symbols kernel;
    struct jit_maps jit_maps;
    struct process_table processes;
    struct memo by_mapping;
    struct arena arena;
    struct pool lacking; /* the names of modules whose files were wanted, and not found */
    struct cache names, frames;

    /* The last that were found, in a few processes and in the kernel. */
    struct recent_code {
        uint64_t pid, changes;
        const struct address_space *space;
        size_t count;
        struct found_code {
            uint64_t address, size;
            struct recorded_code *code;
        } found[4];
    } recent[32 + 1];
};

/* Adds a load to the batch. What it covers of earlier ones is gone, and their rest stays. */
struct recorded_code *loaded_code_add(struct loaded_code *loaded, struct batch *batch,
                                      struct code_load load);

/* Adds a fork or an exec to the batch. */
void loaded_code_change(struct loaded_code *loaded, struct batch *batch, struct detail change,
                        uint64_t pid, uint64_t time_ns);

/* In a process, or for UNKNOWN in the kernel. NULL if no code is mapped there. */
struct recorded_code *loaded_code_find(struct loaded_code *loaded, uint64_t pid, uint64_t address);

/* The same for an unwind_source, with the rules of its file. */
const struct unwind_code *loaded_code_find_rules(struct loaded_code *loaded, uint64_t pid,
                                                 uint64_t address);

/* Says which modules have no names for want of their files, if the user gave no symbols. */
void loaded_code_warn(const struct loaded_code *loaded, const char *input);

void loaded_code_free(struct loaded_code *loaded);

/* In frames.c. */

/* Further kinds of unwound_frame, for addresses that have no code. */
enum {
    UNWOUND_STRAY = UNWOUND_SIGNAL_FRAME + 1, /* see frame_is_stray() */
    UNWOUND_IN_KERNEL,
};

/* Set the first two members of a zeroed one. */
struct unnamed_stack {
    size_t first, count; /* its place among the addresses, innermost first */
    const struct stack *named;
    bool is_cut; /* to its innermost frames, since with those inlined it was too deep */
    size_t left;
};

/*
 * Names stacks, and adds their inlined frames. It is fastest for many at once. Each address's code
 * must be a recorded_code or NULL. `totals_only` is as in struct read_hints.
 */
void loaded_code_name(struct loaded_code *loaded, struct tables *tables,
                      const struct unwound_frame *addresses, struct unnamed_stack *stacks,
                      size_t count, bool totals_only);

/* For frames.c. */
struct placed_table recorded_code_symbols(struct loaded_code *loaded, struct recorded_code *code);
