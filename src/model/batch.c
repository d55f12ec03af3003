#include "model/batch.h"

void batch_add_finding(struct batch *batch, const struct finding *finding) {
    struct finding copy = *finding;
    copy.message = arena_keep(&batch->arena, finding->message);
    copy.input = arena_keep(&batch->arena, finding->input);
    copy.bytes = arena_keep(&batch->arena, finding->bytes);
    VECTOR_PUSH(&batch->findings, copy);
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

void batch_clear(struct batch *batch) {
    batch->events.count = batch->findings.count = 0;
    batch->attachments.count = batch->notes.count = 0;
    batch->attached_bytes = 0;
    arena_free(&batch->arena);
}

void batch_free(struct batch *batch) {
    VECTOR_FREE(&batch->events);
    VECTOR_FREE(&batch->findings);
    VECTOR_FREE(&batch->attachments);
    VECTOR_FREE(&batch->notes);
    arena_free(&batch->arena);
}
