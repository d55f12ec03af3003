#include "model/json.h"

void json_thread(struct json *json, const struct thread *thread) {
    if (!thread)
        return;
    json_number(json, "pid", thread->pid);
    json_text(json, "process", thread->process);
    json_number(json, "tid", thread->tid);
    json_text(json, "thread", thread->name);
}

void json_wait(struct json *json, const struct wait *wait) {
    json_text(json, "kind", wait_kind_name(wait->kind));
    json_text(json, "object", wait->object);
    json_number(json, "holder", wait->holder);
}

void json_frame(struct json *json, const struct frame *frame) {
    if (frame->flags & FRAME_HAS_ADDRESS)
        json_address(json, "address", frame->address);
    json_text(json, "function", frame->function);
    json_text(json, "module", frame_module_name(frame));
    if (frame->flags & FRAME_HAS_OFFSET) { /* it has no load to tell these */
        json_address(json, "offset", frame->offset);
        json_text(json, "build_id", frame_module(frame) ? frame_module(frame)->build_id : NULL);
    }
    json_text(json, "file", frame->file);
    json_number(json, "line", frame->line ? frame->line : UNKNOWN);
    json_flag(json, "inlined", frame->flags & FRAME_INLINED);
    json_flag(json, "guessed", frame->flags & FRAME_GUESSED);
    json_flag(json, "stray", frame_is_stray(frame));
}

void json_stack(struct json *json, const struct stack *stack) {
    json_open_list(json, "frames");
    for (; stack; stack = stack->caller) {
        json_open_object(json, NULL);
        json_frame(json, stack->frame);
        json_close_object(json);
    }
    json_close_list(json);
}

static void add_neighbour(struct json *json, const char *key, const struct neighbour *sample) {
    if (!sample->known)
        return;
    json_open_object(json, key);
    json_number(json, "tick", sample->tick);
    json_address(json, "address", sample->address);
    if (sample->has_checksum)
        json_address(json, "checksum", sample->checksum);
    json_close_object(json);
}

void json_finding(struct json *json, const struct finding *finding) {
    json_text(json, "kind", finding_kind_name(finding->kind));
    if (finding->unit != PLACE_NONE)
        json_number(json, finding->unit == PLACE_LINE ? "line" : "offset", finding->place);
    if (finding->missing)
        json_number(json, "missing", finding->missing);
    json_flag(json, "links_only", finding->links_only && finding->missing);
    if (finding->has_time)
        json_number(json, "time_ns", finding->time_ns);
    if (finding_has_extent(finding))
        json_number(json, "duration_ns", finding->duration_ns);
    if (finding->has_thread)
        json_thread(json, &(struct thread){.pid = finding->pid, .tid = finding->tid});
    add_neighbour(json, "before", &finding->before);
    add_neighbour(json, "after", &finding->after);
    if (finding->input.size)
        json_span(json, "input", finding->input);
    json_span(json, "message", finding->message);
}
