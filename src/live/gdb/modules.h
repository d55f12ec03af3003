/* Keeps the trace's loads in step with what the program has mapped. */
#pragma once

#include "live/maps.h"

struct target;

struct known_code {
    struct mapped_code code;
    const char *name; /* its path as the program's loader knows it, which may be a link */
    struct build_id build_id;
    bool is_unread; /* GDB has no file for it, so cannot unwind through it */
};

/* A zeroed tracker knows of nothing. */
struct module_tracker {
    VECTOR(struct known_code) known;
    struct pool texts;
    bool has_changed, has_exec;
    uint64_t changed_ns;  /* the first change that is not yet in the trace */
    bool picks_libraries; /* some were replaced on disk, so GDB reads only those that we name */
};

/* GDB has told of a library, or of an exec. */
void modules_note_change(struct target *target, bool is_exec);

/* These two go before and after attaching to a process that was running already. */
void modules_before_attaching(struct target *target);
void modules_after_attaching(struct target *target);

/* Adds the loads and unloads since the last call. The program must be stopped. */
void modules_update(struct target *target);

/* The code of the program itself, or NULL. */
const struct known_code *modules_program(const struct target *target);

/* Drops the callers of the first frame in code that GDB could not read. False if there is none. */
bool modules_cut_stack(struct target *target, const struct stack **stack);

void modules_free(struct module_tracker *tracker);

/* The rest is in remote_modules.c, for a program that only GDB can see. */
void remote_list_code(struct target *target, struct code_list *list);
struct build_id remote_build_id(struct target *target, const struct mapped_code *code);
