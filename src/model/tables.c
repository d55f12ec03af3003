#include "model/tables.h"

#include "base/text.h"

static const void *intern(struct tables *tables, struct pool *pool, const void *key, size_t size,
                          size_t extra_weight) {
    size_t before = pool_count(pool);
    const void *entry = pool_add(pool, key, size, 0);
    if (pool_count(pool) > before)
        tables->weight += ENTRY_WEIGHT + extra_weight;
    return entry;
}

const char *tables_value(struct tables *tables, struct span text) {
    const char *known = pool_find(&tables->strings, text.data, text.size);
    if (known)
        return known;
    struct buffer cleaned = {0};
    if (!text_is_clean(text)) {
        text_add_clean(&cleaned, text);
        text = buffer_span(&cleaned);
    }
    const char *string = intern(tables, &tables->strings, text.data, text.size, text.size);
    buffer_free(&cleaned);
    return string;
}

const char *tables_string(struct tables *tables, struct span text) {
    return text.size ? tables_value(tables, text) : NULL;
}

const char *tables_function(struct tables *tables, struct span name) {
    if (text_is_mangled(name)) {
        tables->scratch.size = 0;
        text_add_demangled(&tables->scratch, name);
        name = buffer_span(&tables->scratch);
    }
    return span_is(name, "??") ? NULL : tables_string(tables, name);
}

const char *const *tables_value_list(struct tables *tables, const char *const *values,
                                     size_t count) {
    return intern(tables, &tables->value_lists, count ? (const void *)values : "",
                  count * sizeof *values, count * VALUE_WEIGHT);
}

const struct thread *tables_thread(struct tables *tables, const struct thread *thread) {
    if (thread->pid == UNKNOWN && thread->tid == UNKNOWN && !thread->process && !thread->name)
        return NULL;
    return intern(tables, &tables->threads, thread, sizeof *thread, 0);
}

const struct frame *tables_frame(struct tables *tables, const struct frame *frame) {
    return intern(tables, &tables->frames, frame, sizeof *frame, 0);
}

const struct stack *tables_stack(struct tables *tables, const struct frame *frame,
                                 const struct stack *caller) {
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    return frame ? intern(tables, &tables->stacks, &stack, sizeof stack, 0) : NULL;
}

const struct stack *tables_stack_of(struct tables *tables, const struct frame *const *frames,
                                    size_t count) {
    const struct stack *stack = NULL;
    while (count)
        stack = tables_stack(tables, frames[--count], stack);
    return stack;
}

const struct detail *tables_detail(struct tables *tables, const struct detail *detail) {
    return intern(tables, &tables->details, detail, sizeof *detail, 0);
}

const struct detail *tables_new_detail(struct tables *tables, struct detail detail,
                                       const struct frame *frame) {
    struct stack stack = {pool_append(&tables->frames, frame, sizeof *frame, 0), NULL, 1};
    detail.stack = stack.frame ? pool_append(&tables->stacks, &stack, sizeof stack, 0) : NULL;
    tables->weight += 3 * ENTRY_WEIGHT;
    return pool_append(&tables->details, &detail, sizeof detail, 0);
}

void tables_restart(struct tables *tables) {
    uint64_t generation = tables->generation;
    tables_free(tables);
    tables->generation = generation + 1;
}

void tables_free(struct tables *tables) {
    pool_free(&tables->strings);
    pool_free(&tables->value_lists);
    pool_free(&tables->threads);
    pool_free(&tables->frames);
    pool_free(&tables->stacks);
    pool_free(&tables->details);
    buffer_free(&tables->scratch);
    *tables = (struct tables){0};
}
