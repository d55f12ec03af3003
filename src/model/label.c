#include "model/label.h"

#include <inttypes.h>

#include "base/text.h"

struct span frame_label(const struct frame *frame, struct buffer *scratch) {
    if (frame && frame->function)
        return pool_span(frame->function);
    scratch->size = 0;
    if (frame_module_name(frame))
        buffer_printf(scratch, frame_module_name(frame)[0] == '[' ? "%s" : "[%s]",
                      frame_module_name(frame));
    else if (frame && frame->flags & FRAME_HAS_ADDRESS && !frame_is_stray(frame))
        buffer_add_address(scratch, frame->address);
    else
        buffer_add_text(scratch, UNKNOWN_LABEL);
    return buffer_span(scratch);
}

static struct span label(const char *noun, const char *name, uint64_t id, struct buffer *scratch) {
    scratch->size = 0;
    if (name && id != UNKNOWN)
        buffer_printf(scratch, "%s (%" PRIu64 ")", name, id);
    else if (name)
        buffer_add_text(scratch, name);
    else if (id != UNKNOWN)
        buffer_printf(scratch, "%s %" PRIu64, noun, id);
    else
        buffer_printf(scratch, "[unknown %s]", noun);
    return buffer_span(scratch);
}

struct span thread_label(const struct thread *thread, struct buffer *scratch) {
    return label("thread", thread ? thread->name : NULL, thread ? thread->tid : UNKNOWN, scratch);
}

struct span process_label(const struct thread *thread, struct buffer *scratch) {
    return label("process", thread ? thread->process : NULL, thread ? thread->pid : UNKNOWN,
                 scratch);
}

void frame_add_folded(struct buffer *out, const struct frame *frame, struct buffer *scratch) {
    size_t start = out->size;
    text_add_printable(out, frame_label(frame, scratch));
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

void stack_add_folded(struct buffer *out, const struct stack *stack) {
    VECTOR(const struct frame *) frames = {0};
    struct buffer scratch = {0};
    for (; stack; stack = stack->caller)
        VECTOR_PUSH(&frames, stack->frame);
    while (frames.count) {
        frame_add_folded(out, frames.items[--frames.count], &scratch);
        if (frames.count)
            buffer_add_byte(out, ';');
    }
    VECTOR_FREE(&frames);
    buffer_free(&scratch);
}

void detail_add_list(struct buffer *out, const struct detail *detail) {
    text_list list = detail_list(detail);
    for (size_t i = 0; i < list_count(list); i++) {
        if (i)
            buffer_add_text(out, detail->type != TRACEMILL_STEP ? ", " : i % 2 ? "=" : " ");
        buffer_add_span(out, pool_span(list[i]));
    }
}

void event_add_values(struct buffer *out, const struct batch *batch, const struct event *event) {
    for (size_t i = 0; i < value_count(event->detail); i++) {
        const char *unit = value_unit(event->detail, i);
        buffer_printf(out, "%s%s=%" PRId64 "%s%s", i ? ", " : "", value_name(event->detail, i),
                      batch_value(batch, event, i), unit ? " " : "", unit ? unit : "");
    }
}
