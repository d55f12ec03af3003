#include "model/json.h"

#include <inttypes.h>

void json_add_number(struct buffer *out, const char *key, uint64_t value) {
    if (value != UNKNOWN)
        buffer_printf(out, ",\"%s\":%" PRIu64, key, value);
}

void json_add_address(struct buffer *out, const char *key, uint64_t value) {
    buffer_printf(out, ",\"%s\":\"0x%" PRIx64 "\"", key, value);
}

void json_add_thread(struct buffer *out, const struct thread *thread) {
    if (!thread)
        return;
    json_add_number(out, "pid", thread->pid);
    text_add_json_member(out, "process", thread->process);
    json_add_number(out, "tid", thread->tid);
    text_add_json_member(out, "thread", thread->name);
}

void json_add_frame(struct buffer *out, const struct frame *frame) {
    if (frame->flags & FRAME_HAS_ADDRESS)
        json_add_address(out, "address", frame->address);
    text_add_json_member(out, "function", frame->function);
    text_add_json_member(out, "module", frame->module);
    text_add_json_member(out, "file", frame->file);
    json_add_number(out, "line", frame->line ? frame->line : UNKNOWN);
    if (frame->flags & FRAME_INLINED)
        buffer_add_text(out, ",\"inlined\":true");
    if (frame->flags & FRAME_GUESSED)
        buffer_add_text(out, ",\"guessed\":true");
}

void json_wrap(struct buffer *out, size_t start) {
    if (out->size > start)
        out->data[start] = '{';
    else
        buffer_add_byte(out, '{');
    buffer_add_byte(out, '}');
}

void json_separate(struct buffer *out) {
    if (!span_ends(buffer_span(out), "[") && !span_ends(buffer_span(out), "{"))
        buffer_add_byte(out, ',');
}

void json_add_stack(struct buffer *out, const struct stack *stack) {
    buffer_add_text(out, ",\"frames\":[");
    for (; stack; stack = stack->caller) {
        json_separate(out);
        size_t start = out->size;
        json_add_frame(out, stack->frame);
        json_wrap(out, start);
    }
    buffer_add_byte(out, ']');
}

static void add_neighbour(struct buffer *out, const char *key, const struct neighbour *sample) {
    if (!sample->known)
        return;
    buffer_printf(out, ",\"%s\":{\"tick\":%" PRIu64, key, sample->tick);
    json_add_address(out, "address", sample->address);
    if (sample->has_checksum)
        json_add_address(out, "checksum", sample->checksum);
    buffer_add_byte(out, '}');
}

void json_add_finding(struct buffer *out, const struct finding *finding) {
    text_add_json_member(out, "kind", finding_kind_name(finding->kind));
    if (finding->unit != PLACE_NONE)
        json_add_number(out, finding->unit == PLACE_LINE ? "line" : "offset", finding->place);
    if (finding->missing)
        json_add_number(out, "missing", finding->missing);
    if (finding->links_only && finding->missing)
        buffer_add_text(out, ",\"links_only\":true");
    if (finding->duration_ns) {
        json_add_number(out, "time_ns", finding->time_ns);
        json_add_number(out, "duration_ns", finding->duration_ns);
    }
    add_neighbour(out, "before", &finding->before);
    add_neighbour(out, "after", &finding->after);
    if (finding->input.size) {
        buffer_add_text(out, ",\"input\":");
        text_add_json(out, finding->input);
    }
    buffer_add_text(out, ",\"message\":");
    text_add_json(out, finding->message);
}
