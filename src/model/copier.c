#include "model/copier.h"

const char *copy_string(struct copier *copier, const char *string) {
    return string ? tables_value(&copier->tables, pool_span(string)) : NULL;
}

const struct thread *copy_thread(struct copier *copier, const struct thread *thread) {
    if (!thread)
        return NULL;
    struct thread copy = *thread;
    copy.process = copy_string(copier, thread->process);
    copy.name = copy_string(copier, thread->name);
    return tables_thread(&copier->tables, &copy);
}

static const struct frame *copy_frame(struct copier *copier, const struct frame *frame) {
    struct frame copy = *frame;
    if (copier->names_only && (frame->function || frame->module))
        copy = (struct frame){.flags = frame->flags & FRAME_THREAD};
    copy.function = copy_string(copier, frame->function);
    copy.module = copy_string(copier, frame->module);
    copy.file = copier->names_only ? NULL : copy_string(copier, frame->file);
    return tables_frame(&copier->tables, &copy);
}

static const void *copy_node(void *context, const struct stack *stack, const void *caller) {
    struct copier *copier = context;
    return tables_stack(&copier->tables, copy_frame(copier, stack->frame), caller);
}

const struct stack *copy_stack(struct copier *copier, const struct stack *stack) {
    return stack_map_apply(&copier->stacks, stack, copy_node, copier);
}

void copier_free(struct copier *copier) {
    tables_free(&copier->tables);
    stack_map_free(&copier->stacks);
}
