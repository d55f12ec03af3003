/*
 * All that unwinding differs in between architectures: a row for each, in a file of its own. The
 * rows are for little-endian Linux, and name registers by their DWARF numbers.
 */
#pragma once

#include "base/span.h"
#include "unwind/registers.h"

struct frame_rule;
struct frame_rules;
struct program_draft;
struct unwind_source;

enum { SYSTEM_CALL_ARGUMENTS = 6, LONGEST_TRAMPOLINE = 9 };

/* The code that a signal handler returns to. Often no rule says what it is. */
struct signal_trampoline {
    struct span code;
    uint64_t registers_offset; /* of the interrupted registers, from the stack pointer */
};

/* How well the instruction before a return address fits a callee. Later ones fit better. */
enum call_fit { CALL_IS_ABSENT, CALL_IS_OF_ANOTHER, CALL_IS_POSSIBLE, CALL_IS_CERTAIN };

/* From `from` up to, but not including, `to`. */
struct code_range {
    uint64_t from, to;
};

/* How far a function's frame pointer is above its stack pointer. */
struct frame_shape {
    uint64_t least, usual;
    uint64_t most; /* UINT64_MAX if it has no bound, as with alloca() */
    bool is_fixed; /* so that only arguments on the stack add to the usual */
};

struct architecture {
    uint16_t elf_machine;
    unsigned word_bytes;
    unsigned register_count;
    unsigned pc, sp;
    unsigned return_address; /* the link register, or else `pc` */
    uint64_t kept_by_calls;  /* a bit for each register */

    unsigned shortest_call;  /* so far before a return address is within its call */
    uint64_t mode_bits;      /* of a code address, that choose an instruction set */
    uint64_t signature_bits; /* of a return address, that pointer authentication usually takes */

    /* For each register, its word in a core file's thread, and in what ptrace gives. */
    const uint8_t *user_slots;
    /* The same for the bits of perf's mask of registers, and that mask as `perf record` sets it. */
    const uint8_t *perf_slots;
    uint64_t perf_mask;
    const char *uname; /* how the machine's name starts */
    uint8_t system_call_arguments[SYSTEM_CALL_ARGUMENTS];

    /* Or NULL. For code that DWARF does not cover, the rule from tables of the architecture's own.
     */
    struct frame_rule (*find_own_rule)(struct frame_rules *rules, uint64_t address, bool is_return,
                                       struct program_draft *program);
    /* With that: whether an address can be a return's, which checks an inferred rule. */
    bool (*follows_call)(const struct unwind_source *source, uint64_t address);

    /* Or all NULL. They serve to find a frame whose register is not known. */
    enum call_fit (*judge_call)(const struct unwind_source *source, uint64_t address,
                                struct code_range callee);
    struct frame_shape (*read_prologue)(struct span function, unsigned saved_registers);
    /* Whether code that starts at `base` works out that address, other than to go there. */
    bool (*takes_address)(struct span code, uint64_t base, uint64_t address);

    /* For code with no rules. A frame record is the caller's frame pointer and the return address.
     */
    bool has_frame_records;
    bool record_ends_frame; /* so the caller's stack pointer follows it */
    unsigned fp;
    /* Or NULL. Steps out of an interrupted function, if it can tell that that has no record. */
    bool (*step_from_leaf)(const struct unwind_source *source, struct registers *registers);
    /* Or NULL. Steps out of a function that does nothing after its call but return. */
    bool (*step_from_wrapper)(const struct unwind_source *source, struct registers *registers);

    const struct signal_trampoline *trampolines;
    size_t trampoline_count;
    bool has_trampoline_page;    /* the kernel's, which may be in no file */
    const uint8_t *signal_slots; /* for each register, its word after `registers_offset` */
    /* Or NULL. Whether a function's first instruction has the registers that a handler gets. */
    bool (*is_entering_handler)(const struct registers *registers);
};

extern const struct architecture architecture_x86_64, architecture_aarch64, architecture_arm;

/* By the fields of an ELF header. NULL if there is no row for it. */
const struct architecture *architecture_find(unsigned machine, unsigned class, unsigned encoding);

/* By the name of the machine, or if that is empty, by the registers that perf asked for. */
const struct architecture *architecture_of_perf(struct span uname, uint64_t mask);

/* From a sample, which has 8 bytes for each bit of the mask. */
struct registers registers_from_perf(const struct architecture *architecture, uint64_t mask,
                                     struct span bytes);

/* From the kernel's user_regs_struct. Those that the bytes are too short for stay unknown. */
struct registers registers_from_user(const struct architecture *architecture, struct span bytes);

/* All that /proc tells of a blocked thread. `arguments` is NULL if it is in no system call. */
struct registers registers_in_system_call(const struct architecture *architecture, uint64_t pc,
                                          uint64_t sp, const uint64_t *arguments);
