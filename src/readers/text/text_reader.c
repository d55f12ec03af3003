#include "readers/text/text_reader.h"

#include "readers/text/digest_queue.h"
#include "readers/text/line_key.h"
#include "readers/text/passed_lines.h"
#include "readers/text/records.h"
#include "readers/text/streams.h"

/* How syslog writes a line break inside a message. */
#define ESCAPED_NEWLINE "#012"

/* A format that the text has had records of. */
struct present_format {
    const struct reader_format *format;
    void *state;
};

struct text_reader {
    const struct reader_format *format;    /* of the latest record */
    VECTOR(struct present_format) present; /* the first is the input's, which owns its state */
    struct prefix prefix;
    bool takes_prefix_by_look;
    struct streams streams;
    bool has_streams;
    struct digest_queue *queue;    /* or NULL */
    uint64_t digest[DIGEST_WORDS]; /* for a line that was not digested ahead */
    struct span whole;             /* the current line, with its prefix */
    struct span escaped_rest;      /* further lines that came in one with it */
    struct passed_lines passed;
    struct { /* the record that waits for those to be offered again */
        struct span whole, line;
        uint64_t number;
        bool unterminated;
    } waiting;
    bool has_turned; /* to another format, for the current line */
    bool may_be_cut;
    struct pool foreign; /* the formats that cannot be read here, and have been reported */
    struct pool noise;   /* the keys of lines that hold no record */
};

/* Lines may come before the first record, so its prefix must be known beforehand. */
static void look_ahead(struct text_reader *text, struct span head) {
    struct buffer scratch = {0};
    struct found_record first = {0};
    size_t stamped = 0;
    size_t others = 0;
    struct span rest = head;
    for (struct span line;
         !share_reader(first.format, text->format) && lines_take(&rest, &scratch, &line);) {
        if (!text->format->has_plain_records)
            first = record_find(line, text->format);
        else if (text->format->score(line))
            ++*(prefix_take_by_look(&line) ? &stamped : &others);
        if (others)
            break;
    }
    text->takes_prefix_by_look = stamped && !others;
    if (share_reader(first.format, text->format) && first.prefix.size) {
        prefix_learn(&text->prefix, first.prefix);
        text->has_streams = streams_find(&text->streams, head, text->format);
    }
    buffer_free(&scratch);
}

static bool start(struct reader *reader, const struct reader_format *format) {
    struct text_reader *text = reader->text = memory_new(1, sizeof *text);
    if (!text)
        return fail_memory(reader->error);
    text->format = format;
    VECTOR_PUSH(&text->present, (struct present_format){format, reader->state});
    if (!text->present.count)
        return fail_memory(reader->error);
    struct span head = input_peek(reader->input, LOOK_AHEAD_BYTES);
    look_ahead(text, head);
    if (text->takes_prefix_by_look)
        reader_remark(reader, "prefix",
                      "each line starts with a time, a quote mark or a rank, which is left out");
    if (format->digest && head.size == LOOK_AHEAD_BYTES && !text->prefix.size)
        text->queue = digest_queue_open(&reader->lines, format->digest);
    if (!text->has_streams)
        return true;
    text->prefix.size = 0;
    return streams_sort(&text->streams, reader);
}

static struct span without_prefix(struct text_reader *text, struct span line) {
    if (text->takes_prefix_by_look)
        prefix_take_by_look(&line);
    else if (text->prefix.size && text->format->score(line) >= SCORE_CLEAR)
        text->prefix.size = 0;
    else if (text->prefix.size)
        prefix_take(&text->prefix, &line);
    return line;
}

/* Cuts the current line at its first escaped line break, if a frame follows one. */
static bool split_escaped(struct text_reader *text) {
    return span_contains(text->whole, ESCAPED_NEWLINE "#") &&
           span_split(text->whole, ESCAPED_NEWLINE, &text->whole, &text->escaped_rest);
}

static bool take_whole_line(struct reader *reader) {
    struct text_reader *text = reader->text;
    struct span line = text->queue ? digest_queue_next(text->queue, reader) : span_of("");
    if (reader->digest) {
        reader->line = line; /* a copy of one to the other would wait for the store */
        text->whole = line;
        if (text->format->digest != text->present.items->format->digest)
            reader->digest = reader->later_digest = NULL;
        return true;
    }
    if (text->has_streams ? !streams_next_line(&text->streams, reader, &text->whole)
                          : !lines_next(&reader->lines, &text->whole))
        return false;
    reader->line = text->whole;
    return true;
}

static void replay_line(struct reader *reader) {
    struct text_reader *text = reader->text;
    reader->rest_of_line.size = 0;
    if (passed_lines_take(&text->passed, &reader->lines.number, &reader->line)) {
        text->whole = reader->line;
        reader->lines.unterminated = false;
        if (text->prefix.size)
            prefix_take(&text->prefix, &reader->line);
        return;
    }
    passed_lines_clear(&text->passed);
    text->whole = text->waiting.whole;
    reader->line = text->waiting.line;
    reader->lines.number = text->waiting.number;
    reader->lines.unterminated = text->waiting.unterminated;
}

static bool next_line(struct reader *reader) {
    struct text_reader *text = reader->text;
    reader->digest = reader->later_digest = NULL;
    text->has_turned &= text->passed.are_replayed;
    if (text->passed.are_replayed) {
        replay_line(reader);
    } else if (reader->rest_of_line.size) {
        reader->line = text->whole = reader->rest_of_line;
        reader->rest_of_line.size = 0;
    } else if (text->escaped_rest.size) {
        text->whole = text->escaped_rest;
        if (!span_split(text->whole, ESCAPED_NEWLINE, &text->whole, &text->escaped_rest))
            text->escaped_rest.size = 0;
        reader->line = text->whole;
    } else {
        if (!take_whole_line(reader))
            return false;
        if (text->prefix.size || text->takes_prefix_by_look) {
            if (text->prefix.size)
                split_escaped(text);
            reader->line = without_prefix(text, text->whole);
            reader->digest = NULL;
        }
    }
    return true;
}

static void report_foreign(struct reader *reader, const struct reader_format *format) {
    struct pool *reported = &reader->text->foreign;
    pool_add_text(reported, span_of(format->name));
    if (pool_count(reported) == reader->foreign_count)
        return;
    reader->foreign_count++;
    reader_report(reader, at_line(FINDING_CORRUPT, reader->lines.number),
                  "records of a second format start here, %s (%s), and none of them is read; "
                  "put them in a file of their own",
                  format->name, format->description);
}

/* A debugger says the same around each dump, and to ask every format about it takes long. */
static struct found_record find_record(struct text_reader *text) {
    enum { MOST_NOISE = 1024 };
    struct line_key key = line_key_of(text->whole, span_of(""));
    if (pool_find(&text->noise, &key, sizeof key))
        return (struct found_record){.text = text->whole};
    struct found_record record = record_find(text->whole, text->format);
    if (!record.format && pool_count(&text->noise) < MOST_NOISE)
        pool_add(&text->noise, &key, sizeof key, 0);
    return record;
}

/* Makes it the format that lines go to. A format that had records before goes on from there. */
static bool turn_to(struct reader *reader, const struct reader_format *format) {
    struct text_reader *text = reader->text;
    bool is_same_reader = share_reader(format, text->format);
    if (!is_same_reader && !text->format->suspend(reader))
        return false;
    text->format = format;
    VECTOR_EACH (present, &text->present) {
        if (share_reader(present->format, format)) {
            reader->state = present->state;
            return true;
        }
    }
    if (!VECTOR_RESERVE(&text->present, text->present.count + 1) ||
        !(reader->state = memory_new(1, format->state_size)))
        return fail_memory(reader->error);
    VECTOR_PUSH(&text->present, (struct present_format){format, reader->state});
    return !format->open || format->open(reader);
}

/* The record comes again after the lines before it. */
static void replay_from(struct reader *reader, struct span record) {
    struct text_reader *text = reader->text;
    text->waiting.whole = text->whole;
    text->waiting.line = record;
    text->waiting.number = reader->lines.number;
    text->waiting.unterminated = reader->lines.unterminated;
    text->passed.are_replayed = true;
}

/* For a line that the format passed on. */
static bool look_again(struct reader *reader) {
    struct text_reader *text = reader->text;
    struct found_record record = find_record(text);
    if (record.format && !text->escaped_rest.size && split_escaped(text)) {
        replay_from(reader, text->whole);
        return true;
    }
    bool is_other = record.format && !share_reader(record.format, text->format);
    if (is_other &&
        (reader->settings.is_format_given || !record.format->suspend || !text->format->suspend)) {
        report_foreign(reader, record.format);
        return true;
    }
    if (!record.format || text->has_turned ||
        (!is_other && span_trim(record.text).size == span_trim(reader->line).size)) {
        passed_lines_add(&text->passed, reader->lines.number, text->whole);
        return true;
    }
    text->has_turned = true;
    prefix_learn(&text->prefix, record.prefix);
    replay_from(reader, record.text);
    return turn_to(reader, record.format);
}

/* Whether a line that is no record has the ending of a prompt, a notice or a sentence. */
static bool looks_whole(struct span line) {
    return line.size && strchr(")].`", line.data[line.size - 1]);
}

static void doubt_ending(struct reader *reader) {
    const struct finding *last = VECTOR_LAST(&reader->batch->findings);
    if (!(last && last->kind == FINDING_TRUNCATED))
        reader_remark(reader, "ending",
                      "the last line has no line break; if the file was cut there, its last record "
                      "is not whole");
}

static bool offer_line(struct reader *reader) {
    struct text_reader *text = reader->text;
    reader->paused = reader->passed = false;
    if (!reader->digest && text->format->digest) {
        text->format->digest(reader->line, text->digest);
        reader->digest = text->digest;
    }
    if (!text->format->line(reader, reader->line))
        return false;
    if (!reader->paused && reader->line.size && !text->passed.are_replayed) {
        if (!reader->passed)
            passed_lines_clear(&text->passed);
        else if (!look_again(reader))
            return false;
    }
    if (reader->lines.unterminated)
        text->may_be_cut = text->whole.size && !(reader->passed && looks_whole(reader->line));
    if (reader->tables->weight > MAX_TABLE_WEIGHT)
        return reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
    return reader->batch->findings.count <= MAX_STACK_DEPTH ||
           reader_refuse(reader, "faults in one record", MAX_STACK_DEPTH);
}

static bool end_formats(struct reader *reader) {
    struct text_reader *text = reader->text;
    if (text->format->suspend && !text->format->suspend(reader))
        return false;
    VECTOR_EACH (present, &text->present) {
        reader->state = present->state;
        if (present->format->end && !present->format->end(reader))
            return false;
    }
    return true;
}

/* Frees the states of all but the input's own format. */
static void release_others(struct reader *reader) {
    struct text_reader *text = reader->text;
    for (; text->present.count > 1; text->present.count--) {
        const struct present_format *last = VECTOR_LAST(&text->present);
        if (last->format->release)
            last->format->release(last->state);
        free(last->state);
    }
    if (text->present.count) {
        text->format = text->present.items->format;
        reader->state = text->present.items->state;
    }
}

/* Each stream is read as a file of its own would be. */
static bool next_stream(struct reader *reader) {
    struct text_reader *text = reader->text;
    release_others(reader);
    const struct reader_format *format = text->format;
    reader->done = !text->has_streams || !streams_advance(&text->streams);
    if (reader->done)
        return true;
    if (format->release)
        format->release(reader->state);
    memset(reader->state, 0, format->state_size);
    text->prefix.size = 0;
    text->may_be_cut = false;
    passed_lines_clear(&text->passed);
    return !format->open || format->open(reader);
}

bool text_read(struct reader *reader, const struct reader_format *format) {
    if (!reader->text && !start(reader, format))
        return false;
    struct text_reader *text = reader->text;
    while (reader->paused || next_line(reader)) {
        if (!offer_line(reader))
            return false;
        if (reader->paused)
            break;
    }
    if (!reader->paused && !end_formats(reader))
        return false;
    if (!reader->paused && text->may_be_cut)
        doubt_ending(reader);
    if (text->has_streams)
        streams_label(&text->streams, reader->batch);
    return spool_check(&text->streams.spool, reader->error) &&
           (reader->paused || next_stream(reader));
}

void text_close(struct reader *reader) {
    if (!reader->text)
        return;
    digest_queue_close(reader->text->queue);
    release_others(reader);
    VECTOR_FREE(&reader->text->present);
    buffer_free(&reader->text->passed.stored);
    streams_free(&reader->text->streams);
    pool_free(&reader->text->foreign);
    pool_free(&reader->text->noise);
    free(reader->text);
    reader->text = NULL;
}
