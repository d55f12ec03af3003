#include "analysis/breakdown.h"

static const struct mapping *module_by_name(struct tables *tables, const struct frame *frame) {
    struct span name = pool_span(frame_module_name(frame));
    return tables_unplaced(tables, tables_module(tables, name, span_of("")));
}

/* Two addresses on one source line are one place. */
static const struct frame *source_place(struct tables *tables, const struct frame *frame) {
    struct frame place = *frame;
    if (frame->function || frame_module(frame)) {
        place.address = 0;
        place.mapping = module_by_name(tables, frame);
        place.flags &= FRAME_THREAD | FRAME_GUESSED;
    }
    return tables_frame(tables, &place);
}

static const void *source_stack(void *tables, const struct stack *stack, const void *caller) {
    return tables_stack(tables, source_place(tables, stack->frame), caller);
}

/* A pool's threads are numbered: "worker-3", "ThreadPool 12". */
static const struct thread *kin_of(struct tables *tables, const struct thread *thread) {
    struct span name = span_of(thread->name);
    while (name.size > 1 && strchr("0123456789-_/:# ", name.data[name.size - 1]))
        name.size--;
    return tables_thread(tables, &(struct thread){0, UNKNOWN, NULL, tables_string(tables, name)});
}

static const void *key_of(struct tables *tables, struct stack_map *stacks,
                          const struct profile_row *row, enum breakdown_kind kind) {
    const struct thread *thread = row->key.thread;
    const struct frame *frame = row->key.stack->frame;
    switch (kind) {
    case BY_THREAD:
        return thread;
    case BY_THREAD_NAME:
        return thread ? kin_of(tables, thread) : NULL;
    case BY_PROCESS:
        return thread ? tables_import_thread(
                            tables, &(struct thread){thread->pid, UNKNOWN, thread->process, NULL})
                      : NULL;
    case BY_MODULE:
        return frame_module_name(frame)
                   ? tables_frame(tables, &(struct frame){.mapping = module_by_name(tables, frame)})
                   : NULL;
    case BY_LINE:
        return frame->file ? source_place(tables, frame) : NULL;
    default:
        return stack_map_apply(stacks, tables, row->key.stack, source_stack, tables);
    }
}

static int heaviest_first(const void *left, const void *right) {
    const struct part *a = RANKED(struct part, left);
    const struct part *b = RANKED(struct part, right);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

void breakdown_build(struct breakdown *breakdown, struct profile *profile,
                     enum breakdown_kind kind) {
    struct stack_map stacks = {0};
    struct pool threads = {0};
    for (size_t i = 0; i < profile_row_count(profile) && !memory_has_failed(); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        if (!row->weight)
            continue;
        const void *key = key_of(&profile->copier.tables, &stacks, row, kind);
        struct part *part =
            key || kind != BY_LINE ? POOL_ENTRY(&breakdown->parts, struct part, key) : NULL;
        if (!part)
            continue;
        part->weight += row->weight;
        if (kind == BY_THREAD_NAME && !pool_find(&threads, &row->key.thread, sizeof(void *))) {
            pool_add(&threads, &row->key.thread, sizeof(void *), 0);
            part->thread = row->key.thread;
            part->threads++;
        }
    }
    pool_free(&threads);
    stack_map_free(&stacks);
    breakdown->ranked = rank_entries(&breakdown->parts, heaviest_first);
}

void breakdown_free(struct breakdown *breakdown) {
    pool_free(&breakdown->parts);
    VECTOR_FREE(&breakdown->ranked);
}
