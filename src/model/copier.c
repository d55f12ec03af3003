#include "model/copier.h"

struct copying {
    struct copier *copier;
    const struct tables *source;
};

const struct thread *copy_thread(struct copier *copier, const struct batch *batch,
                                 const struct thread *thread) {
    const struct member *member = roster_add(&copier->roster, batch->input, thread);
    return member ? &member->thread : NULL;
}

static const struct frame *copy_frame(struct copier *copier, const struct frame *frame) {
    struct tables *tables = &copier->tables;
    if (!copier->names_only || (!frame->function && !frame_module(frame)))
        return tables_import_frame(tables, frame);
    struct frame copy = {.line = copier->keeps_lines ? frame->line : 0,
                         .homonym = frame->homonym,
                         .flags = frame->flags & (FRAME_THREAD | FRAME_RESOLVED | FRAME_INLINED)};
    copy.function = tables_import_string(tables, frame->function);
    copy.file = tables_import_string(tables, frame->function ? frame->file : NULL);
    copy.mapping = tables_unplaced(tables, tables_import_module(tables, frame_module(frame)));
    return tables_frame(tables, &copy);
}

static const void *copy_node(void *context, const struct stack *stack, const void *caller) {
    const struct copying *copying = context;
    struct copier *copier = copying->copier;
    const struct frame **copy =
        CACHED(&copier->frames, copying->source, const struct frame *, stack->frame);
    if (copy && !*copy)
        *copy = copy_frame(copier, stack->frame);
    return tables_stack(&copier->tables, copy ? *copy : NULL, caller);
}

const struct stack *copy_stack(struct copier *copier, const struct batch *batch,
                               const struct stack *stack) {
    return stack_map_apply(&copier->stacks, batch->tables, stack, copy_node,
                           &(struct copying){copier, batch->tables});
}

void copier_free(struct copier *copier) {
    tables_free(&copier->tables);
    roster_free(&copier->roster);
    stack_map_free(&copier->stacks);
    cache_free(&copier->frames);
}
