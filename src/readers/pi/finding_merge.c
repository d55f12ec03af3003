#include "readers/pi/finding_merge.h"

#include "tmill/records.h"

static const struct finding *first_finding(struct finding_queue *queue,
                                           const struct stream *stream) {
    if (queue->has_first)
        return &queue->first;
    if (!queue->rest.rest.size) {
        if (!strand_load(&stream->findings, stream->finding_spool, queue->next_piece++,
                         &queue->piece))
            return NULL;
        queue->rest = cursor_over(buffer_span(&queue->piece));
    }
    queue->first = finding_unpack(&queue->rest);
    queue->has_first = true;
    return &queue->first;
}

/* Findings of separate files stay together; those of one container go by their place. */
bool finding_merge_read(struct finding_merge *merge, struct demux *demux) {
    while (!batch_is_full(demux->reader->batch)) {
        struct finding_queue *next = NULL;
        for (size_t i = 0; i < COUNT_OF(merge->queues); i++) {
            const struct finding *finding =
                first_finding(&merge->queues[i], demux_stream_at(demux, i));
            if (finding && (!next || (!finding->input.size && finding->place < next->first.place)))
                next = &merge->queues[i];
        }
        if (!next)
            return true;
        reader_report(demux->reader, next->first, "%.*s", SPAN_FORMAT(next->first.message));
        next->has_first = false;
    }
    return false;
}

void finding_merge_free(struct finding_merge *merge) {
    for (size_t i = 0; i < COUNT_OF(merge->queues); i++)
        buffer_free(&merge->queues[i].piece);
    spool_free(&merge->spool);
}
