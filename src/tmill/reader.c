/* Walks the blocks of a .tmill file, and finds its footing again after damage. */
#include "tmill/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "tmill/decoder.h"
#include "tmill/index.h"
#include "tmill/records.h"
#include "tmill/writer_lock.h"

enum segment_state { SEGMENT_BROKEN, SEGMENT_READING, SEGMENT_SKIPPING };

struct tmill {
    struct decoder decoder;
    struct tmill_index index;
    struct buffer raw;
    struct cursor rows; /* what is left of a block of rows, which may fill several batches */
    uint32_t input;     /* that the latest block is of */
    struct block_header header;
    uint64_t offset;       /* of that header */
    bool is_being_written; /* when it was opened, since its writer may finish at any time */
    enum segment_state segment;
    uint32_t next_number, link;
    uint64_t samples; /* read, skipped, or already reported as lost */

    /* Damage is reported once sound events follow, when it is known how many samples it cost. */
    const char *damage;
    uint64_t damage_offset;
};

static void note_damage(struct tmill *file, uint64_t offset, const char *what) {
    if (file->damage)
        return;
    file->damage = what;
    file->damage_offset = offset;
}

static void report_damage(struct tmill *file, struct reader *reader, uint64_t samples_before) {
    uint64_t lost = samples_before - MIN(file->samples, samples_before);
    file->samples = samples_before;
    if (!file->damage)
        return;
    struct finding finding = at_offset(FINDING_CORRUPT, file->damage_offset);
    finding.missing = lost;
    reader_report(reader, finding, "%s; %s lost, and the rest of the .tmill file is read",
                  file->damage, say_count(lost, "sample").text);
    file->damage = NULL;
}

static void report_early_end(struct tmill *file, struct reader *reader, uint64_t offset) {
    report_damage(file, reader, MAX(file->samples, file->header.samples_before));
    bool is_between_blocks = offset == input_offset(reader->input) &&
                             !input_peek(reader->input, 1).size && offset >= FILE_HEADER_BYTES;
    reader_report(
        reader, at_offset(file->is_being_written ? FINDING_UNFINISHED : FINDING_TRUNCATED, offset),
        "the .tmill file is %s",
        file->is_being_written ? "still being written; all so far is read"
        : is_between_blocks    ? "unfinished: it has no footer, so its writer was stopped "
                                 "or it was copied too early; all of it is read"
                               : "cut short, inside a block; what came after this is lost");
    reader->done = true;
}

bool tmill_recognise(struct span head) {
    struct block_header first;
    return span_starts(head, TMILL_MAGIC) ||
           block_header_parse(span_after(head, FILE_HEADER_BYTES), &first);
}

static bool open_file(struct tmill *file, struct reader *reader) {
    file->is_being_written = writer_lock_is_held(reader->input->fd);
    struct span head = input_peek(reader->input, FILE_HEADER_BYTES + BLOCK_HEADER_BYTES);
    uint32_t version = 0;
    if (!tmill_recognise(head))
        return fail(reader->error, TRACEMILL_FOREIGN, "%s: offset 0: expected a .tmill header",
                    reader->input->name);
    if (head.size >= FILE_HEADER_BYTES && !file_header_parse(head, &version))
        note_damage(file, 0, "the file header is damaged");
    else if (head.size >= FILE_HEADER_BYTES && (!version || version > TMILL_VERSION))
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: .tmill version %" PRIu32
                    " needs a later tracemill; this one reads up to %d",
                    reader->input->name, version, TMILL_VERSION);
    if (version)
        snprintf(reader->version, sizeof reader->version, "%" PRIu32, version);
    input_consume(reader->input, MIN(head.size, FILE_HEADER_BYTES));
    return true;
}

/* Moves to the next sound header. False at the end of the input. */
static bool find_header(struct tmill *file, struct reader *reader) {
    for (;;) {
        file->offset = input_offset(reader->input);
        struct span bytes = input_peek(reader->input, BLOCK_HEADER_BYTES);
        struct block_header header;
        if (bytes.size < BLOCK_HEADER_BYTES)
            return false;
        if (block_header_parse(bytes, &header) && header.number >= file->next_number) {
            if (header.number != file->next_number)
                note_damage(file, file->offset, "a block is missing");
            file->header = header;
            file->next_number = header.number + 1;
            input_consume(reader->input, BLOCK_HEADER_BYTES);
            return true;
        }
        note_damage(file, file->offset, "a block header is damaged or out of order");
        const char *magic = memchr(bytes.data + 1, (uint8_t)BLOCK_MAGIC[0], bytes.size - 1);
        input_consume(reader->input, magic ? (size_t)(magic - bytes.data) : bytes.size);
    }
}

/* On damage the payload is left unread: bytes may be missing from it, so the next header is near.
 */
static bool unpack_payload(struct tmill *file, struct reader *reader) {
    struct span stored = input_peek(reader->input, file->header.stored_size);
    if (stored.size == file->header.stored_size &&
        block_unpack(&file->header, stored, &file->raw)) {
        input_consume(reader->input, stored.size);
        return true;
    }
    if (stored.size < file->header.stored_size && !span_contains(stored, BLOCK_MAGIC))
        report_early_end(file, reader, file->offset);
    else
        note_damage(file, file->offset, "a block does not match its checksum");
    return false;
}

/* The unpacked payload, after the number of its input. */
static struct span take_input_number(struct tmill *file) {
    struct cursor payload = cursor_over(buffer_span(&file->raw));
    uint64_t input = file->header.version > 1 ? cursor_bounded(&payload, MAX_INPUTS - 1) : 0;
    if (payload.failed || input < file->input) {
        note_damage(file, file->offset, "a block is malformed");
        return span_of("");
    }
    file->input = (uint32_t)input;
    return payload.rest;
}

static bool refuse_as_too_new(struct tmill *file, struct reader *reader) {
    return fail(reader->error, TRACEMILL_UNSUPPORTED,
                "%s: offset %" PRIu64 ": this block, of type %d, needs a later tracemill",
                reader->input->name, file->offset, file->header.type);
}

static void start_segment(struct tmill *file, struct reader *reader) {
    report_damage(file, reader, file->header.samples_before);
    bool unwanted = tmill_index_rules_out(&file->index, reader->input, file->offset,
                                          file->header.version, reader->hints);
    file->segment = unwanted ? SEGMENT_SKIPPING : SEGMENT_READING;
    file->link = 0;
    tables_restart(reader->tables);
    decoder_restart(&file->decoder);
}

static bool start_events(struct tmill *file, struct reader *reader) {
    if (file->header.flags & BLOCK_STARTS_SEGMENT)
        start_segment(file, reader);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (file->header.link != file->link)
        file->segment = SEGMENT_BROKEN;
#endif
    file->link = (uint32_t)file->header.payload_hash;
    if (file->segment == SEGMENT_BROKEN)
        note_damage(file, file->offset, "a block does not belong to the one before it");
    if (file->segment != SEGMENT_READING) {
        input_skip(reader->input, file->header.stored_size);
        return true;
    }
    file->segment = SEGMENT_BROKEN;
    if (!unpack_payload(file, reader))
        return true;
    switch (decoder_start_block(&file->decoder, file->header.version, take_input_number(file),
                                reader->tables)) {
    case DECODE_TOO_NEW:
        return refuse_as_too_new(file, reader);
    case DECODE_TOO_HEAVY:
        return reader_refuse(reader, "bytes of tables in a segment", MAX_TABLE_WEIGHT);
    case DECODE_TOO_DEEP:
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    case DECODE_MALFORMED:
        note_damage(file, file->offset, "a block of events is malformed");
        return true;
    case DECODED:
        break;
    }
    report_damage(file, reader, file->header.samples_before);
    file->segment = SEGMENT_READING;
    return true;
}

static void read_events(struct tmill *file, struct reader *reader) {
    file->samples += decoder_read_events(&file->decoder, reader->batch);
    if (!decoder_has_events(&file->decoder) && !decoder_block_was_whole(&file->decoder)) {
        note_damage(file, file->offset, "a block of events is malformed");
        file->segment = SEGMENT_BROKEN;
    }
}

static void read_row(struct tmill *file, struct reader *reader) {
    if (file->header.type == BLOCK_TYPE_FINDINGS) {
        struct finding finding =
            (file->header.version > 1 ? finding_unpack : finding_unpack_v1)(&file->rows);
        finding.inherited = true;
        if (!file->rows.failed)
            batch_add_finding(reader->batch, &finding);
    } else {
        struct named_bytes item = named_bytes_unpack(&file->rows);
        if (!file->rows.failed && file->header.type == BLOCK_TYPE_NOTES)
            batch_note(reader->batch, item.name, item.bytes);
        else if (!file->rows.failed)
            batch_attach(reader->batch, item.name, item.bytes);
    }
    if (file->rows.failed) {
        note_damage(file, file->offset, "a block is malformed");
        file->rows = (struct cursor){0};
    }
}

static void read_footer(struct tmill *file, struct reader *reader) {
    bool sound = unpack_payload(file, reader);
    if (reader->done)
        return;
    report_damage(file, reader, file->header.samples_before);
    if (sound && input_peek(reader->input, 1).size)
        reader_report(reader, at_offset(FINDING_CORRUPT, input_offset(reader->input)),
                      "bytes follow the footer and are not read; to join .tmill files, give "
                      "each to convert");
    reader->done = true;
}

static bool read_block(struct tmill *file, struct reader *reader) {
    const struct block_header *header = &file->header;
    if (file->segment == SEGMENT_SKIPPING && !file->damage)
        file->samples = header->samples_before;
    if (MAX(header->stored_size, header->raw_size) > MAX_BLOCK_BYTES)
        return reader_refuse(reader, "bytes in a block", MAX_BLOCK_BYTES);
    bool known = header->type >= BLOCK_TYPE_EVENTS && header->type <= BLOCK_TYPE_FOOTER &&
                 header->codec < CODECS && header->version <= TMILL_VERSION;
    if (!known && header->flags & BLOCK_REQUIRED)
        return refuse_as_too_new(file, reader);
    if (!known) { /* skipped, but still checked */
        file->header.codec = CODEC_NONE;
        file->header.raw_size = header->stored_size;
    }
    if (known && header->type == BLOCK_TYPE_EVENTS)
        return start_events(file, reader);
    if (known && header->type == BLOCK_TYPE_FOOTER)
        read_footer(file, reader);
    else if (unpack_payload(file, reader) && known && header->type != BLOCK_TYPE_INDEX)
        file->rows = cursor_over(take_input_number(file));
    return true;
}

static void warn_of_unknown_parts(struct tmill *file, struct reader *reader) {
    const struct decoder *decoder = &file->decoder;
    if (decoder->unknown_events)
        warn(reader->warnings, "%s: %s of a type that needs a later tracemill left out",
             reader->input->name, say_count(decoder->unknown_events, "event").text);
    if (decoder->has_unknown_columns)
        warn(reader->warnings, "%s: its events have more to them, which needs a later tracemill",
             reader->input->name);
}

bool tmill_read(struct tmill *file, struct reader *reader) {
    while (!reader->done && !reader->batch->events.count && !batch_is_full(reader->batch)) {
        if (file->input != reader->input_number && !batch_is_empty(reader->batch))
            break;
        reader->input_number = file->input;
        if (decoder_has_events(&file->decoder))
            read_events(file, reader);
        else if (file->rows.rest.size)
            read_row(file, reader);
        else if (!find_header(file, reader))
            report_early_end(file, reader, file->offset);
        else if (!read_block(file, reader))
            return false;
    }
    if (reader->done)
        warn_of_unknown_parts(file, reader);
    return true;
}

struct tmill *tmill_open(struct reader *reader) {
    struct tmill *file = memory_new(1, sizeof *file);
    if (file ? open_file(file, reader) : fail_memory(reader->error))
        return file;
    free(file);
    return NULL;
}

bool tmill_has_marks(const struct tmill *file) {
    return file->decoder.has_marks;
}

void tmill_close(struct tmill *file) {
    if (!file)
        return;
    decoder_free(&file->decoder);
    buffer_free(&file->index.rows);
    buffer_free(&file->raw);
    free(file);
}
