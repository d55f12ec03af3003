/* The interned parts of events. Where there is no memory, a part comes back as NULL: absent. */
#pragma once

#include "base/buffer.h"
#include "base/limits.h"
#include "model/event.h"

enum {
    /* Weight approximates memory, but is the same on every machine: see formats/tmill.md. */
    ENTRY_WEIGHT = 80,
    VALUE_WEIGHT = 8,
    /* Tables restart once they are this heavy, which bounds the memory of a long trace. */
    RESTART_WEIGHT = 20 * MIB,
};

struct tables {
    struct pool strings, value_lists, threads, frames, stacks, details;
    uint64_t weight;
    uint64_t generation; /* rises at each restart, when all pointers and numbers become void */
    struct buffer scratch;
};

/* NULL for empty text. Bytes that are not UTF-8 become U+FFFD. */
const char *tables_string(struct tables *tables, struct span text);

/* The same, but empty text is kept. */
const char *tables_value(struct tables *tables, struct span text);

/* A function's name, demangled. NULL for empty text and for "??". */
const char *tables_function(struct tables *tables, struct span name);

const char *const *tables_value_list(struct tables *tables, const char *const *values,
                                     size_t count);

/* NULL if nothing is known of the thread. */
const struct thread *tables_thread(struct tables *tables, const struct thread *thread);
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

/* A detail with a stack of one frame, for a reader whose own cache says that both are new. */
const struct detail *tables_new_detail(struct tables *tables, struct detail detail,
                                       const struct frame *frame);

void tables_restart(struct tables *tables);
void tables_free(struct tables *tables);
