#include "model/batch.h"

void batch_add_measured(struct batch *batch, const struct detail *detail, uint64_t time_ns,
                        uint64_t count, const int64_t *values) {
    size_t first = batch->values.count;
    if (!detail || !VECTOR_RESERVE(&batch->values, first + value_count(detail)))
        return;
    for (size_t i = 0; i < value_count(detail); i++)
        batch->values.items[batch->values.count++] = values[i];
    batch_add_as(
        batch, detail,
        (struct event){.time_ns = time_ns, .count = count, .first_value = (uint32_t)first});
}

const struct detail *batch_own_detail(struct batch *batch, const struct detail *detail) {
    struct pool_header *header = arena_alloc(&batch->arena, sizeof *header + sizeof *detail);
    return header ? memcpy(header + 1, detail, sizeof *detail) : NULL;
}

void batch_add_finding(struct batch *batch, const struct finding *finding) {
    VECTOR_PUSH(&batch->findings, finding_keep(finding, &batch->arena));
}

void batch_attach(struct batch *batch, struct span name, struct span bytes) {
    batch->attached_bytes += bytes.size;
    VECTOR_PUSH(&batch->attachments, (struct named_bytes){arena_keep(&batch->arena, name),
                                                          arena_keep(&batch->arena, bytes)});
}

void batch_note(struct batch *batch, struct span key, struct span value) {
    batch->attached_bytes += key.size + value.size + sizeof(struct named_bytes);
    VECTOR_PUSH(&batch->notes, (struct named_bytes){arena_keep(&batch->arena, key),
                                                    arena_keep(&batch->arena, value)});
}

void batch_note_numeric_label(struct batch *batch, struct span key) {
    struct buffer note = {0};
    buffer_printf(&note, NOTE_NUMERIC_LABEL "%.*s", SPAN_FORMAT(key));
    batch_note(batch, buffer_span(&note), span_of("yes"));
    buffer_free(&note);
}

bool batch_find_note(const struct batch *batch, const char *key, struct span *value) {
    for (size_t i = batch->notes.count; i--;) {
        if (span_is(batch->notes.items[i].name, key)) {
            *value = batch->notes.items[i].bytes;
            return true;
        }
    }
    return false;
}

void batch_clear(struct batch *batch) {
    batch->events.count = batch->values.count = batch->findings.count = 0;
    batch->attachments.count = batch->notes.count = 0;
    batch->attached_bytes = 0;
    arena_free(&batch->arena);
}

void batch_free(struct batch *batch) {
    VECTOR_FREE(&batch->events);
    VECTOR_FREE(&batch->values);
    VECTOR_FREE(&batch->findings);
    VECTOR_FREE(&batch->attachments);
    VECTOR_FREE(&batch->notes);
    arena_free(&batch->arena);
}
