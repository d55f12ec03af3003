/* Decides where blocks and segments end, and closes the file with its index and footer. */
#include "tmill/tmill.h"

#include "tmill/background_packer.h"
#include "tmill/encoder.h"
#include "tmill/records.h"
#include "tmill/writer_lock.h"

enum { SIDE_BLOCK_BYTES = 512 * KIB };

struct writer {
    struct encoder encoder;
    struct packer packer;
    struct background_packer background;
    struct buffer findings, attachments, notes;
    VECTOR(struct segment_range) index;
    uint64_t samples;
    uint32_t input; /* that all of the pending rows and events are from */
};

static void start_block(struct writer *writer, enum block_type type) {
    if (type < BLOCK_TYPE_INDEX)
        buffer_add_varint(&writer->packer.raw, writer->input);
}

static struct block_header header_for(const struct writer *writer, enum block_type type,
                                      unsigned flags) {
    return (struct block_header){.type = (uint8_t)type,
                                 .flags = (uint8_t)flags,
                                 .codec = type >= BLOCK_TYPE_INDEX ? CODEC_NONE : CODEC_ZSTD,
                                 .samples_before = writer->samples};
}

/* Writes and empties the rows, if they fill at least `least` bytes. */
static bool write_rows(struct sink *sink, enum block_type type, struct buffer *rows, size_t least) {
    struct writer *writer = sink->state;
    if (rows->size < least)
        return true;
    if (!background_packer_wait(&writer->background, &sink->failure))
        return false;
    bool skippable = type == BLOCK_TYPE_NOTES || type == BLOCK_TYPE_INDEX;
    start_block(writer, type);
    buffer_add_span(&writer->packer.raw, buffer_span(rows));
    rows->size = 0;
    return packer_write(&writer->packer, header_for(writer, type, skippable ? 0 : BLOCK_REQUIRED),
                        &sink->failure);
}

static bool write_side_blocks(struct sink *sink, size_t least) {
    struct writer *writer = sink->state;
    return write_rows(sink, BLOCK_TYPE_NOTES, &writer->notes, least) &&
           write_rows(sink, BLOCK_TYPE_FINDINGS, &writer->findings, least) &&
           write_rows(sink, BLOCK_TYPE_ATTACHMENTS, &writer->attachments, least);
}

/* Findings go first, so that a file cut after these events still tells of their gaps. */
static bool write_pending(struct sink *sink, bool in_background) {
    struct writer *writer = sink->state;
    struct encoder *encoder = &writer->encoder;
    if (!background_packer_wait(&writer->background, &sink->failure) ||
        !write_side_blocks(sink, 1) || !memory_check(&sink->failure))
        return false;
    if (!encoder->rows)
        return true;
    if (encoder->tables.weight > MAX_TABLE_WEIGHT)
        return fail(&sink->failure, TRACEMILL_LIMIT,
                    "%s: one event is over the limit of %d MiB for a segment's tables",
                    sink->output->name, MAX_TABLE_WEIGHT / MIB);
    bool starts = !encoder->segment_rows;
    writer->index.count -= !starts;
    encoder->range.input = writer->input;
    if (starts)
        encoder->range.offset = writer->packer.offset;
    VECTOR_PUSH(&writer->index, encoder->range);
    struct block_header header = header_for(writer, BLOCK_TYPE_EVENTS,
                                            BLOCK_REQUIRED | (starts ? BLOCK_STARTS_SEGMENT : 0U));
    writer->samples += encoder->samples;
    encoder_end_block(encoder);
    if (encoder_segment_is_full(encoder))
        encoder_restart(encoder);
    start_block(writer, BLOCK_TYPE_EVENTS);
    if (in_background) {
        background_packer_start(&writer->background, &writer->packer, header, encoder->columns);
        return true;
    }
    packer_add_columns(&writer->packer, encoder->columns);
    return packer_write(&writer->packer, header, &sink->failure);
}

static bool begin(struct sink *sink) {
    writer_lock_take(sink->output->fd);
    packer_open(&((struct writer *)sink->state)->packer, sink->output);
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    struct writer *writer = sink->state;
    if (batch->input != writer->input ||
        (batch->events.count && !encoder_can_take(&writer->encoder, batch))) {
        if ((batch->input != writer->input || writer->encoder.rows) &&
            !write_pending(sink, writer->encoder.rows > BATCH_ITEMS))
            return false;
        encoder_restart(&writer->encoder);
        writer->input = batch->input;
    }
    VECTOR_EACH (note, &batch->notes)
        named_bytes_pack(&writer->notes, *note);
    VECTOR_EACH (finding, &batch->findings)
        finding_pack(&writer->findings, finding);
    VECTOR_EACH (attachment, &batch->attachments)
        named_bytes_pack(&writer->attachments, *attachment);
    if (!write_side_blocks(sink, SIDE_BLOCK_BYTES))
        return false;
    for (size_t done = 0; done < batch->events.count;) {
        size_t taken = encoder_add(&writer->encoder, batch, done);
        done += taken;
        if (!taken && !write_pending(sink, true))
            return false;
    }
    return memory_check(&sink->failure);
}

static bool checkpoint(struct sink *sink) {
    return write_pending(sink, false);
}

static bool finish(struct sink *sink) {
    struct writer *writer = sink->state;
    if (!checkpoint(sink))
        return false;
    uint64_t index_offset = writer->packer.offset;
    struct buffer rows = {0};
    VECTOR_EACH (range, &writer->index)
        segment_range_pack(&rows, range);
    bool written = write_rows(sink, BLOCK_TYPE_INDEX, &rows, 0);
    buffer_add_little_endian(&rows, index_offset, FOOTER_PAYLOAD_BYTES);
    written = written && write_rows(sink, BLOCK_TYPE_FOOTER, &rows, 0);
    buffer_free(&rows);
    return written;
}

static void release(void *state) {
    struct writer *writer = state;
    background_packer_free(&writer->background);
    packer_close(&writer->packer);
    encoder_free(&writer->encoder);
    buffer_free(&writer->findings);
    buffer_free(&writer->attachments);
    buffer_free(&writer->notes);
    VECTOR_FREE(&writer->index);
}

const struct sink_format tmill_sink = {
    .name = "tmill",
    .description = "tracemill's own format: whole, small and checked",
    .extensions = {".tmill"},
    .binary = true,
    .state_size = sizeof(struct writer),
    .begin = begin,
    .write = write_batch,
    .checkpoint = checkpoint,
    .may_trail = true,
    .finish = finish,
    .release = release,
};
