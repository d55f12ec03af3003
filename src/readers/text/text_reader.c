#include "readers/text/text_reader.h"

#include "readers/text/digest_queue.h"
#include "readers/text/line_key.h"
#include "readers/text/records.h"
#include "readers/text/streams.h"

/* How syslog writes a line break inside a message. */
#define ESCAPED_NEWLINE "#012"

struct text_reader {
    const struct reader_format *format;
    struct prefix prefix;
    bool takes_prefix_by_look;
    struct streams streams;
    bool has_streams;
    struct digest_queue *queue;    /* or NULL */
    uint64_t digest[DIGEST_WORDS]; /* for a line that was not digested ahead */
    struct span whole;             /* the current line, with its prefix */
    struct span escaped_rest;      /* further lines that came in one with it */
    bool may_be_cut;
    struct pool foreign; /* the formats that have been reported */
    struct pool noise;   /* the keys of lines that hold no record */
};

/* Lines may come before the first record, so its prefix must be known beforehand. */
static void look_ahead(struct text_reader *text, struct span head) {
    struct buffer scratch = {0};
    struct found_record first = {0};
    size_t stamped = 0;
    size_t others = 0;
    struct span rest = head;
    for (struct span line; first.format != text->format && lines_take(&rest, &scratch, &line);) {
        if (!text->format->has_plain_records)
            first = record_find(line, text->format);
        else if (text->format->score(line))
            ++*(prefix_take_by_look(&line) ? &stamped : &others);
        if (others)
            break;
    }
    text->takes_prefix_by_look = stamped && !others;
    if (first.format == text->format && first.prefix.size) {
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
    struct span head = input_peek(reader->input, LOOK_AHEAD_BYTES);
    look_ahead(text, head);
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
    struct span line = text->queue ? digest_queue_next(text->queue, &reader->digest) : span_of("");
    if (reader->digest) {
        reader->line = text->whole = line;
        return true;
    }
    if (text->has_streams ? !streams_next_line(&text->streams, reader, &text->whole)
                          : !lines_next(&reader->lines, &text->whole))
        return false;
    reader->line = text->whole;
    return true;
}

static bool next_line(struct reader *reader) {
    struct text_reader *text = reader->text;
    reader->digest = NULL;
    if (reader->rest_of_line.size) {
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

/* For a line that the format passed on. True if that has to see it again, cut differently. */
static bool look_again(struct reader *reader) {
    struct text_reader *text = reader->text;
    struct found_record record = find_record(text);
    reader->digest = NULL;
    if (record.format && !text->escaped_rest.size && split_escaped(text)) {
        reader->line = text->whole;
        return true;
    }
    if (record.format && record.format != text->format)
        report_foreign(reader, record.format);
    if (record.format != text->format ||
        span_trim(record.text).size == span_trim(reader->line).size)
        return false;
    prefix_learn(&text->prefix, record.prefix);
    reader->line = record.text;
    return true;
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
    do {
        reader->paused = reader->passed = false;
        if (!reader->digest && text->format->digest) {
            text->format->digest(reader->line, text->digest);
            reader->digest = text->digest;
        }
        if (!text->format->line(reader, reader->line))
            return false;
    } while (reader->passed && !reader->paused && reader->line.size && look_again(reader));
    if (reader->lines.unterminated)
        text->may_be_cut = text->whole.size && !(reader->passed && looks_whole(reader->line));
    if (reader->tables->weight > MAX_TABLE_WEIGHT)
        return reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
    return reader->batch->findings.count <= MAX_STACK_DEPTH ||
           reader_refuse(reader, "faults in one record", MAX_STACK_DEPTH);
}

/* Each stream is read as a file of its own would be. */
static bool next_stream(struct reader *reader) {
    struct text_reader *text = reader->text;
    const struct reader_format *format = text->format;
    reader->done = !text->has_streams || !streams_advance(&text->streams);
    if (reader->done)
        return true;
    format->release(reader->state);
    memset(reader->state, 0, format->state_size);
    text->prefix.size = 0;
    text->may_be_cut = false;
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
    if (!reader->paused && format->end && !format->end(reader))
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
    streams_free(&reader->text->streams);
    pool_free(&reader->text->foreign);
    pool_free(&reader->text->noise);
    free(reader->text);
    reader->text = NULL;
}
