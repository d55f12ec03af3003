/* The text of `perf script`. */
#include "readers/formats.h"
#include "readers/perf/chain.h"
#include "readers/perf/values.h"
#include "readers/sample_builder.h"

enum { LOWEST_LIBRARY = 1 << 28 };

struct perf_script {
    struct perf_tasks tasks;
    bool has_samples, has_chains, has_modules, has_lost_events, is_lost;

    /* The sample being read. */
    bool is_open, is_in_chain;
    struct detail sample;
    uint64_t time_ns;
    int64_t value;
    uint64_t pid;
    struct perf_chain chain;

    /* Most samples measure what the one before did. */
    struct cache validity; /* holds nothing, and tells when the next is void */
    struct buffer event;
    text_list quantity;
    bool had_period, is_tracepoint;
    struct perf_values values;
};

/* It learns of the events, and what this perf prints: a library is never loaded low. */
static bool open_script(struct reader *reader) {
    struct perf_script *script = reader->state;
    struct span head = input_peek(reader->input, LOOK_AHEAD_BYTES);
    struct buffer scratch = {0};
    struct perf_header header;
    struct perf_frame frame;
    for (struct span line; lines_take(&head, &scratch, &line);) {
        if (!span_starts(line, "\t") && perf_parse_header(line, &header))
            perf_values_declare(&script->values, header.event);
        else if (!script->tasks.prints_offsets)
            script->tasks.prints_offsets = perf_parse_frame(line, &frame) &&
                                           span_contains(frame.module, ".so") &&
                                           frame.place < LOWEST_LIBRARY;
    }
    buffer_free(&scratch);
    return true;
}

static void close_sample(struct reader *reader) {
    struct perf_script *script = reader->state;
    if (!script->is_open)
        return;
    const struct detail *sample = perf_chain_take(&script->chain, reader, &script->sample);
    if (sample && value_count(sample))
        batch_add_measured(reader->batch, sample, script->time_ns, 1, &script->value);
    else
        batch_add_event(reader->batch, sample, script->time_ns, 1);
    script->is_open = false;
}

static bool add_frame(struct reader *reader, uint64_t place, struct perf_symbol *symbol) {
    struct perf_script *script = reader->state;
    if (script->chain.links.count == MAX_STACK_DEPTH)
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    perf_chain_add(&script->chain, &script->tasks, reader, symbol,
                   &(struct perf_spot){script->pid, place, script->is_in_chain});
    script->has_modules |= symbol->has_module;
    return true;
}

static void learn_event(struct reader *reader, const struct perf_header *header) {
    struct perf_script *script = reader->state;
    struct span modifiers;
    bool has_period = header->period != UNKNOWN;
    if (script->quantity && !cache_is_stale(&script->validity, reader->tables) &&
        script->had_period == has_period && span_equal(buffer_span(&script->event), header->event))
        return;
    cache_follow(&script->validity, reader->tables);
    buffer_set(&script->event, header->event);
    script->had_period = has_period;
    struct span plain = perf_event_split(header->event, &modifiers);
    script->is_tracepoint = span_contains(plain, ":") && !span_ends(plain, "/");
    script->quantity = NULL;
    if (!header->event.size && !has_period)
        return;
    struct span name =
        header->event.size ? perf_value_name(&script->values, header->event) : span_of("period");
    if (!script->has_samples)
        batch_note(reader->batch, span_of(NOTE_DEFAULT_VALUE), name);
    const char *pair[] = {
        tables_value(reader->tables, name),
        tables_value(reader->tables, span_of(has_period ? perf_value_unit(header->event) : ""))};
    script->quantity =
        pair[0] && pair[1] ? tables_list(reader->tables, pair, COUNT_OF(pair)) : NULL;
}

static bool open_sample(struct reader *reader, const struct perf_header *header) {
    struct perf_script *script = reader->state;
    learn_event(reader, header);
    bool has_cpu = header->cpu <= UINT32_MAX;
    unsigned state = script->is_tracepoint ? 0 : perf_event_state(header->event);
    script->sample = (struct detail){.quantities = script->quantity};
    script->pid = perf_pid(&script->tasks, header);
    if (!reader->hints->labels_only) {
        script->sample.cpu = has_cpu ? (uint32_t)header->cpu : 0;
        script->sample.flags = (uint16_t)(state | (has_cpu ? DETAIL_HAS_CPU : 0));
        script->sample.thread = perf_thread(&script->tasks, reader->tables, header);
    }
    script->time_ns = header->time_ns;
    script->value = header->period == UNKNOWN ? 1 : (int64_t)header->period;
    script->is_open = script->has_samples = true;
    script->is_in_chain = script->is_lost = false;
    struct perf_frame_line frame;
    struct perf_symbol *symbol = perf_split_frame(header->rest, &frame)
                                     ? perf_symbol_of(&script->chain, reader->tables, &frame)
                                     : NULL;
    return !symbol || (script->is_tracepoint && !symbol->has_module) ||
           add_frame(reader, frame.place, symbol);
}

static bool take_header(struct reader *reader, const struct perf_header *header) {
    struct perf_script *script = reader->state;
    close_sample(reader);
    if (reader_pause(reader))
        return true;
    if (!span_starts(header->rest, "PERF_RECORD_"))
        return open_sample(reader, header);
    script->has_lost_events |= span_starts(header->rest, "PERF_RECORD_LOST");
    return perf_take_record(&script->tasks, reader, header);
}

static void report_bad_frame(struct reader *reader) {
    struct perf_script *script = reader->state;
    script->sample.flags |= DETAIL_PARTIAL;
    reader_report(reader, at_bad_line(reader),
                  "expected a frame, as in \"1190 name+0x20 (/path)\"; the stack ends before it");
    close_sample(reader);
    script->is_lost = true;
}

static bool take_frame(struct reader *reader, uint64_t place, struct perf_symbol *symbol) {
    struct perf_script *script = reader->state;
    if (!script->is_open) {
        if (!script->is_lost)
            reader_miss_sample(reader, reader->lines.number, NULL,
                               "frames come with no first line");
        script->is_lost = true;
        return true;
    }
    if (reader->lines.unterminated && script->has_modules && !symbol->has_module) {
        report_bad_frame(reader);
        return true;
    }
    script->is_in_chain = script->has_chains = true;
    return add_frame(reader, place, symbol);
}

/* `-F +srcline` gives "  FILE:LINE", "  MODULE[OFFSET]" or "  ??:0", and moves "(inlined)" there.
 */
static bool take_position(struct reader *reader, struct span line) {
    struct perf_script *script = reader->state;
    struct perf_link *link = VECTOR_LAST(&script->chain.links);
    if (!link || !span_take(&line, "  ") || span_take_blanks(&line))
        return false;
    struct frame *frame = &link->frame;
    struct frame_text text = {0};
    frame->flags |= span_take_suffix(&line, " (inlined)") ? FRAME_INLINED : 0;
    if (!frame_text_set_position(&text, line))
        return span_ends(line, "]") || span_ends(line, "?") || span_contains(line, "+");
    frame->file = span_is(text.file, "??") ? NULL : tables_string(reader->tables, text.file);
    frame->line = frame->file && text.line <= UINT32_MAX ? (uint32_t)text.line : 0;
    return true;
}

static bool take_other_line(struct reader *reader, struct span line) {
    struct perf_script *script = reader->state;
    if (span_starts(line, "Processed ") && span_contains(line, " and lost ") &&
        !script->has_lost_events)
        reader_remark(
            reader, "lost",
            "perf says: %.*s `perf script --show-lost-events` shows how many samples that is",
            SPAN_FORMAT(span_first(line, 100)));
    else if (reader->lines.unterminated && script->has_samples && !script->is_open &&
             !span_starts(line, "#"))
        reader_report(reader, at_bad_line(reader), "the file ends inside a sample's first line");
    return reader_pass(reader);
}

struct digest {
    enum { LINE_OTHER, LINE_HEADER, LINE_FRAME } kind;
    union {
        struct perf_header header;
        struct perf_frame_line frame;
    };
};

_Static_assert(sizeof(struct digest) <= DIGEST_WORDS * sizeof(uint64_t), "a digest is too large");

static size_t digest_line(struct span line, void *into) {
    struct digest *digest = into;
    if (line.size && line.data[0] != '\t' && perf_parse_header(line, &digest->header)) {
        digest->kind = LINE_HEADER;
        return sizeof *digest;
    }
    digest->kind = line.size && perf_split_frame(line, &digest->frame) ? LINE_FRAME : LINE_OTHER;
    return offsetof(struct digest, frame) + (digest->kind == LINE_FRAME ? sizeof digest->frame : 0);
}

static bool take_line(struct reader *reader, struct span line) {
    struct perf_script *script = reader->state;
    const struct digest *digest = reader->digest;
    const struct digest *later = reader->later_digest;
    if (later && later->kind == LINE_FRAME)
        perf_symbol_prefetch(&script->chain, &later->frame);
    if (!line.size) {
        if (!reader->lines.unterminated)
            close_sample(reader);
        script->is_lost = false;
        return true;
    }
    if (digest->kind == LINE_HEADER)
        return take_header(reader, &digest->header);
    if (script->is_open && script->is_in_chain && digest->kind == LINE_OTHER &&
        line_is_omission(span_trim(line))) {
        script->sample.flags |= DETAIL_PARTIAL;
        return true;
    }
    if (script->is_open && take_position(reader, line))
        return true;
    if (!script->is_open && reader_pause(reader))
        return true;
    struct perf_symbol *symbol =
        digest->kind == LINE_FRAME ? perf_symbol_of(&script->chain, reader->tables, &digest->frame)
                                   : NULL;
    if (symbol && (script->is_open || symbol->has_module))
        return take_frame(reader, digest->frame.place, symbol);
    if (script->is_open &&
        (line.data[0] == '\t' || (reader->lines.unterminated && script->is_in_chain))) {
        report_bad_frame(reader);
        return true;
    }
    if (reader->lines.unterminated && !script->is_in_chain)
        close_sample(reader);
    return take_other_line(reader, line);
}

/* perf ends each call chain with an empty line. */
static bool suspend(struct reader *reader) {
    struct perf_script *script = reader->state;
    bool is_doubted_already = reader->lines.unterminated && reader->line.size;
    if (script->is_open && script->has_chains && !is_doubted_already)
        reader_remark(reader, "ending",
                      "no empty line follows the last stack; if the text was cut there, that stack "
                      "is not whole");
    close_sample(reader);
    return true;
}

static bool end_script(struct reader *reader) {
    strays_remark(reader, ((struct perf_script *)reader->state)->chain.strays);
    return true;
}

/* A prefix would pass for part of a thread's name, so only a frame may show one. */
static enum score score(struct span line) {
    enum { LOWEST_TELLING_PLACE = 0x100 };
    struct perf_header header;
    struct perf_frame frame;
    if (!span_starts(line, "\t") && perf_parse_header(line, &header))
        return perf_header_is_telling(&header) ? SCORE_CLEAR : SCORE_NONE;
    bool is_frame =
        span_ends(line, ")") && perf_parse_frame(line, &frame) &&
        frame.place >= LOWEST_TELLING_PLACE &&
        (frame.is_inlined || span_starts(frame.module, "/") || span_starts(frame.module, "["));
    return is_frame && !span_contains(frame.function, "\t") && !span_contains(frame.function, ": ")
               ? SCORE_EVIDENT
               : SCORE_NONE;
}

static void release(void *state) {
    struct perf_script *script = state;
    perf_tasks_free(&script->tasks);
    perf_chain_free(&script->chain);
    perf_values_free(&script->values);
    buffer_free(&script->event);
}

const struct reader_format perf_script_reader = {
    .name = "perf-script",
    .description = "the text of `perf script`",
    .state_size = sizeof(struct perf_script),
    .score = score,
    .marks = (const char *const[]){":", "(/", "([", "PERF_RECORD_", NULL},
    .ending = ")",
    .open = open_script,
    .digest = digest_line,
    .line = take_line,
    .suspend = suspend,
    .end = end_script,
    .release = release,
};
