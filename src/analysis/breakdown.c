#include "analysis/breakdown.h"

#include <sys/stat.h>

#include "io/lines.h"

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

static const void *key_of(struct tables *tables, struct stack_map *stacks,
                          const struct profile_row *row, enum breakdown_kind kind) {
    const struct thread *thread = row->key.thread;
    const struct frame *frame = row->key.stack->frame;
    switch (kind) {
    case BY_THREAD:
        return thread;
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
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        if (!row->weight)
            continue;
        const void *key = key_of(&profile->copier.tables, &stacks, row, kind);
        struct part *part =
            key || kind < BY_LINE ? POOL_ENTRY(&breakdown->parts, struct part, key) : NULL;
        if (part)
            part->weight += row->weight;
    }
    stack_map_free(&stacks);
    breakdown->ranked = rank_entries(&breakdown->parts, heaviest_first);
}

void breakdown_free(struct breakdown *breakdown) {
    pool_free(&breakdown->parts);
    VECTOR_FREE(&breakdown->ranked);
}

bool source_line_text(const struct frame *frame, struct buffer *text) {
    enum { LONGEST_TEXT = 400, LARGEST_SOURCE = 64 * MIB };
    /* The path comes from the trace, and opening a device or a pipe could block. */
    struct stat status;
    if (!frame->file || !frame->line || !strcmp(frame->file, "-") || stat(frame->file, &status) ||
        !S_ISREG(status.st_mode) || !status.st_size || status.st_size > LARGEST_SOURCE)
        return false;
    tracemill_error ignored;
    struct lines lines = {.input = input_open(frame->file, &ignored)};
    bool found = false;
    for (struct span line; lines.input && !found && lines_next(&lines, &line);) {
        found = lines.number == frame->line;
        if (found)
            buffer_set(text, span_first(span_trim(line), LONGEST_TEXT));
    }
    input_close(lines.input);
    lines_free(&lines);
    return found;
}
