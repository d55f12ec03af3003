#include "pipeline/part_reader.h"

#include <stdio.h>

#include "readers/text/text_reader.h"

void part_close(struct part_reader *part) {
    text_close(&part->reader); /* first, since its second thread reads the input */
    if (part->reader.state && part->format->release)
        part->format->release(part->reader.state);
    free(part->reader.state);
    part->reader.state = NULL;
    lines_free(&part->reader.lines);
    for (size_t i = 0; part->listed && i < part->listed->files.count; i++)
        origin_close(part->listed->files.items[i]);
}

static bool read_nothing(struct reader *reader) {
    return reader->done = true;
}

/* Stands in for the reader of a part that is given up, so that its notices are still reported. */
static const struct reader_format given_up_reader = {
    .name = "unreadable", .description = "damaged member", .state_size = 1, .read = read_nothing};

bool part_open(struct part_reader *part, tracemill_error *error) {
    part->inputs.count = 0;
    VECTOR_EACH (origin, &part->listed->files) {
        if (!origin_open(*origin, part->is_given_up ? &given_up_reader : part->forced, error))
            return false;
        VECTOR_PUSH(&part->inputs, (*origin)->lines.input);
    }
    if (!memory_check(error))
        return false;
    struct origin *first = part->listed->files.items[0];
    part->format = first->format;
    part->reader =
        (struct reader){.input = first->lines.input,
                        .companions = part->inputs.items + 1,
                        .companion_count = part->inputs.count - 1,
                        .lines = first->lines,
                        .batch = &part->batch,
                        .tables = &part->tables,
                        .hints = &part->hints,
                        .settings = {part->symbols, part->forced != NULL, part->clock_hz},
                        .folder = first->folder,
                        .error = error,
                        .warnings = part->warnings,
                        .state = memory_new(1, first->format->state_size)};
    part->reader.lines.cleaned = (struct buffer){0};
    part->has_content = part->reported_cut = part->noted_version = part->batch_is_out = false;
    part->noted_input = UNKNOWN;
    tables_restart(&part->tables);
    batch_clear(&part->batch);
    if (!part->reader.state)
        return fail_memory(error);
    return !part->format->open || part->format->open(&part->reader);
}

/* Damage to an encoding looks like the end of the input to a reader, so it is reported here. */
static void report_encoding_damage(struct part_reader *part, const struct input *input) {
    bool is_cut = false;
    const char *damage = input_damage(input, &is_cut);
    if (input_has_trailing_bytes(input))
        reader_remark(&part->reader, "trailing_bytes",
                      "the compressed data is whole, and the bytes after it are not read");
    if (!damage || (is_cut && part->reported_cut))
        return;
    enum finding_kind kind = is_cut ? FINDING_TRUNCATED : FINDING_CORRUPT;
    uint64_t line = part->reader.lines.number;
    struct finding finding = line ? at_line(kind, line) : at_offset(kind, input_offset(input));
    if (part->has_several_files)
        finding.input = span_of(input->name);
    reader_report(&part->reader, finding, "%s; all before this is read", damage);
}

static void report_notices(struct part_reader *part, const struct origin *origin) {
    VECTOR_EACH (notice, &origin->notices) {
        char topic[32];
        snprintf(topic, sizeof topic, "files.%zu", part->batch.notes.count);
        struct finding fault = {notice->kind, PLACE_NONE, .input = span_of(notice->archive)};
        if (notice->archive)
            reader_report(&part->reader, fault, "%s", notice->message);
        else
            reader_remark(&part->reader, topic, "%s", notice->message);
    }
}

/* A reader names the other files of its folder by their paths, which may be in a private one. */
static void use_public_name(struct batch *batch, struct span *text) {
    struct buffer scratch = {0};
    struct span renamed = with_public_names(*text, &scratch);
    if (scratch.size)
        *text = arena_keep(&batch->arena, renamed);
    buffer_free(&scratch);
}

static void use_public_names(struct batch *batch) {
    VECTOR_EACH (finding, &batch->findings) {
        use_public_name(batch, &finding->input);
        use_public_name(batch, &finding->message);
    }
    VECTOR_EACH (note, &batch->notes)
        use_public_name(batch, &note->bytes);
}

static bool end_part(struct part_reader *part, tracemill_error *error) {
    struct reader *reader = &part->reader;
    VECTOR_EACH (input, &part->inputs)
        report_encoding_damage(part, *input);
    if (!part->has_content && reader->finding_count == reader->foreign_count && part->format->score)
        return fail(error, TRACEMILL_FOREIGN, "%s: holds no record of the format %s (%s)",
                    reader->input->name, part->format->name, part->format->description);
    VECTOR_EACH (origin, &part->listed->files)
        report_notices(part, *origin);
    return true;
}

/* These come early, so that a file whose writer dies has them too. */
static void note_input(struct part_reader *part) {
    struct batch *batch = &part->batch;
    const struct reader *reader = &part->reader;
    struct span unused;
    bool is_new = part->noted_input != batch->input;
    part->noted_input = batch->input;
    if (is_new && part->is_one_of_several && !batch_find_note(batch, NOTE_NAME, &unused))
        batch_note(batch, span_of(NOTE_NAME), span_of(part->listed->name));
    if (part->format->holds_inputs)
        return;
    if (is_new)
        batch_note(batch, span_of(NOTE_SOURCE_FORMAT), span_of(part->format->name));
    if (reader->version[0] && !part->noted_version)
        batch_note(batch, span_of(NOTE_SOURCE_VERSION), span_of(reader->version));
    part->noted_version = reader->version[0];
}

bool part_read(struct part_reader *part, tracemill_error *error) {
    struct reader *reader = &part->reader;
    struct batch *batch = &part->batch;
    reader->error = error;
    if (tables_are_full(&part->tables) && !part->format->restarts_tables)
        tables_restart(&part->tables);
    if (!(part->format->read ? part->format->read(reader) : text_read(reader, part->format)))
        return false;
    VECTOR_EACH (input, &part->inputs) {
        if (!input_check(*input, error))
            return false;
    }
    batch->input = part->first_input + reader->input_number;
    if (batch->input >= MAX_INPUTS)
        return reader_refuse(reader, "inputs", MAX_INPUTS);
    note_input(part);
    part->has_content |= batch->events.count || batch->attachments.count ||
                         (batch->findings.count && !reader->foreign_count);
    VECTOR_EACH (finding, &batch->findings) {
        part->reported_cut |= finding->kind == FINDING_TRUNCATED && !finding->inherited;
        if (part->has_several_files && !finding->input.size)
            finding->input = span_of(reader->input->name);
    }
    if (reader->done && !end_part(part, error))
        return false;
    if (part->listed->files.items[0]->file.folder_number)
        use_public_names(batch);
    return memory_check(error);
}

bool part_give_up(struct part_reader *part, tracemill_error *error) {
    bool is_harmed = false;
    VECTOR_EACH (origin, &part->listed->files)
        is_harmed |= (*origin)->is_harmed;
    if (!is_harmed || part->is_given_up || !part->is_one_of_several ||
        error->status == TRACEMILL_NO_MEMORY || error->status == TRACEMILL_IO)
        return false;
    warn(part->warnings, "%s", error->message);
    *error = (tracemill_error){0};
    part_close(part);
    part->is_given_up = true;
    return part_open(part, error);
}

void part_explain_failure(const struct part_reader *part, tracemill_error *error) {
    error_use_public_names(error);
    if (!part->listed || error->status == TRACEMILL_NO_MEMORY)
        return;
    VECTOR_EACH (origin, &part->listed->files) {
        VECTOR_EACH (notice, &(*origin)->notices) {
            size_t size = strlen(error->message);
            if (notice->archive)
                snprintf(error->message + size, sizeof error->message - size, "; %s",
                         notice->message);
        }
    }
}

void part_free(struct part_reader *part) {
    part_close(part);
    VECTOR_FREE(&part->inputs);
    batch_free(&part->batch);
    tables_free(&part->tables);
}
