/* The interned parts of events. Where there is no memory, a part comes back as NULL: absent. */
#pragma once

#include "base/buffer.h"
#include "base/limits.h"
#include "model/event.h"

enum {
    /* Weight approximates memory, but is the same on every machine: see formats/tmill.md. */
    ENTRY_WEIGHT = 80,
    ITEM_WEIGHT = 8,
    /* Tables restart once they are this heavy, which bounds the memory of a long trace. */
    RESTART_WEIGHT = 24 * MIB,
};

struct tables {
    struct pool strings, lists, threads, modules, mappings, frames, stacks, details;
    uint64_t weight;
    uint64_t restart_weight; /* 0 for RESTART_WEIGHT; a test lowers it to force restarts */
    uint64_t generation;     /* for model/cache.h: a restart makes all pointers and numbers void */
    struct buffer scratch;
    void (*before_restart)(void *context); /* for one who still reads entries; may be NULL */
    void *context;
};

/* NULL for empty text. Bytes that are not UTF-8 become U+FFFD. */
const char *tables_string(struct tables *tables, struct span text);

/* The same, but empty text is kept. */
const char *tables_value(struct tables *tables, struct span text);

/* A function's name, demangled. NULL for empty text and for "??". */
const char *tables_function(struct tables *tables, struct span name);

text_list tables_list(struct tables *tables, const char *const *items, size_t count);

/* NULL if nothing is known of the thread. */
const struct thread *tables_thread(struct tables *tables, const struct thread *thread);
/* NULL for an empty path. A build ID that is not pairs of hex digits counts as none. */
const struct module *tables_module(struct tables *tables, struct span path, struct span build_id);

/* NULL if nothing is known of it. Numbers that its flags do not vouch for are cleared. */
const struct mapping *tables_mapping(struct tables *tables, struct mapping mapping);

/* For a module whose place is not known. */
static inline const struct mapping *tables_unplaced(struct tables *tables,
                                                    const struct module *module) {
    return tables_mapping(tables, (struct mapping){.module = module});
}

/* These intern what belongs to other tables, and pass NULL through. */
const char *tables_import_string(struct tables *tables, const char *string);
const struct thread *tables_import_thread(struct tables *tables, const struct thread *thread);
const struct module *tables_import_module(struct tables *tables, const struct module *module);
const struct mapping *tables_import_mapping(struct tables *tables, const struct mapping *mapping);
const struct frame *tables_import_frame(struct tables *tables, const struct frame *frame);

const struct frame *tables_frame(struct tables *tables, const struct frame *frame);

/* The stack that has an interned frame called from `caller`. */
const struct stack *tables_stack(struct tables *tables, const struct frame *frame,
                                 const struct stack *caller);

/* The same for a frame that is not interned yet. */
static inline const struct stack *tables_push(struct tables *tables, const struct frame *frame,
                                              const struct stack *caller) {
    return tables_stack(tables, tables_frame(tables, frame), caller);
}

/* The stack of interned frames, given innermost first. */
const struct stack *tables_stack_of(struct tables *tables, const struct frame *const *frames,
                                    size_t count);

const struct detail *tables_detail(struct tables *tables, const struct detail *detail);

/*
 * For a reader whose own cache says that an entry is new: these do not hash it, and it will not be
 * found. The detail must have no flag or part that its type lacks.
 */
const struct frame *tables_new_frame(struct tables *tables, const struct frame *frame);
const struct stack *tables_new_stack(struct tables *tables, const struct frame *frame,
                                     const struct stack *caller);
const struct detail *tables_new_detail(struct tables *tables, const struct detail *detail);

static inline uint64_t tables_restart_weight(const struct tables *tables) {
    return tables->restart_weight ? tables->restart_weight : RESTART_WEIGHT;
}

/* Whether it is time for whoever fills the tables to restart them. */
static inline bool tables_are_full(const struct tables *tables) {
    return tables->weight >= tables_restart_weight(tables);
}

void tables_restart(struct tables *tables);
void tables_free(struct tables *tables);
