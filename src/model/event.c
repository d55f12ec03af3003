#include "model/event.h"

const char *detail_text(const struct detail *detail) {
    switch (detail->type) {
    case TRACEMILL_LOAD:
    case TRACEMILL_UNLOAD:
        return detail->mapping && detail->mapping->module ? detail->mapping->module->path : NULL;
    case TRACEMILL_STEP:
        return detail->step.instruction;
    case TRACEMILL_SIGNAL:
        return detail->signal;
    case TRACEMILL_COUNTER:
        return detail->subject;
    default:
        return is_call_or_mark(detail) ? detail->call.result : NULL;
    }
}

text_list detail_list(const struct detail *detail) {
    if (detail->type == TRACEMILL_STEP)
        return detail->step.changed;
    return is_call_or_mark(detail) ? detail->call.arguments : NULL;
}

void detail_set_texts(struct detail *detail, const char *text, text_list list) {
    if (is_call_or_mark(detail)) {
        detail->call.result = text;
        detail->call.arguments = list;
    } else if (detail->type == TRACEMILL_STEP) {
        detail->step.instruction = text;
        detail->step.changed = list;
    } else if (detail->type == TRACEMILL_SIGNAL) {
        detail->signal = text;
    } else if (detail->type == TRACEMILL_COUNTER) {
        detail->subject = text;
    }
}

void detail_set_wait(struct detail *sample, tracemill_wait_kind kind, const char *object,
                     uint64_t holder) {
    if (kind == TRACEMILL_WAIT_UNKNOWN)
        return;
    sample->flags &= (uint16_t) ~(DETAIL_RUNNING | DETAIL_QUEUED | DETAIL_HAS_CODE);
    sample->flags |= DETAIL_WAITING | DETAIL_HAS_WAIT;
    sample->sample.wait.kind = kind;
    sample->sample.wait.object = object;
    sample->sample.wait.holder = holder;
}

const char *wait_kind_name(tracemill_wait_kind kind) {
    static const char *const names[WAIT_KINDS] = {NULL,   "lock",  "condition", "sleep", "poll",
                                                  "read", "write", "disk",      "child", "other"};
    return names[kind];
}

bool frame_module_offset(const struct frame *frame, uint64_t *offset) {
    const struct mapping *mapping = frame->mapping;
    *offset = frame->offset;
    if (!frame_module(frame) || frame->flags & FRAME_HAS_OFFSET)
        return frame_module(frame);
    *offset = frame->address - mapping->address + mapping->offset;
    return frame->flags & FRAME_HAS_ADDRESS && mapping->flags & MAPPING_HAS_ADDRESS;
}
