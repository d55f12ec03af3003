#include "readers/text/streams.h"

#include "base/cursor.h"
#include "readers/stacks/frame_grammar.h"
#include "readers/text/records.h"

enum { CALLERS_TO_SEE = 2000, MOST_TOKENS = 64 };

/* How a token of the prefix behaves, over the records that were looked at. */
struct candidate {
    struct pool values;
    struct memo next_levels; /* for each value, what its next frame should have */
    const char *last;
    size_t breaks; /* in the numbering of frames, if each value is a stream */
    uint64_t last_number;
    size_t steps; /* up by one, as the numbers of frames take */
    bool returns, has_zero, is_no_rank;
};

struct survey {
    struct candidate tokens[MOST_TOKENS], whole;
    size_t records;
    size_t callers; /* without frames past #0, a count of lines would pass for ranks */
};

static void observe(struct candidate *candidate, struct span value, uint64_t level) {
    size_t known = pool_count(&candidate->values);
    const char *key = pool_add_text(&candidate->values, value);
    uint64_t *next = key ? MEMO(&candidate->next_levels, uint64_t, key) : NULL;
    if (!next)
        return;
    uint64_t number = 0;
    candidate->returns |= key != candidate->last && pool_id(key) <= known;
    candidate->last = key;
    candidate->has_zero |= span_is(value, "0");
    candidate->is_no_rank |=
        !span_to_decimal(value, &number) || (value.size > 1 && value.data[0] == '0');
    candidate->steps += level == UNKNOWN && number == candidate->last_number + 1;
    candidate->last_number = number;
    candidate->breaks += level && level != UNKNOWN && level != *next;
    if (level != UNKNOWN)
        *next = level + 1;
}

static void observe_record(struct survey *survey, struct found_record record) {
    uint64_t level = 0;
    if (!frame_take_level(&record.text, &level))
        level = UNKNOWN;
    survey->records++;
    survey->callers += level && level != UNKNOWN;
    observe(&survey->whole, span_of(""), level);
    for (size_t i = 0; i < MOST_TOKENS && record.prefix.size; i++)
        observe(&survey->tokens[i], prefix_take_token(&record.prefix), level);
}

/*
 * A word that mends the numbering of the frames is a stream's. Failing that, the only one that
 * varies is, if it counts as ranks do. A clock does neither.
 */
static size_t best_word(const struct survey *survey) {
    const struct candidate *best = &survey->whole;
    const struct candidate *varying = NULL;
    size_t varying_count = 0;
    for (const struct candidate *word = survey->tokens; word < survey->tokens + MOST_TOKENS;
         word++) {
        if (pool_count(&word->values) < 2)
            continue;
        varying = word;
        varying_count++;
        if (word->returns && word->breaks < best->breaks && 4 * word->breaks < survey->whole.breaks)
            best = word;
    }
    if (best == &survey->whole && varying_count == 1 && !varying->is_no_rank &&
        varying->breaks <= best->breaks && 2 * varying->steps <= survey->records &&
        (varying->returns || (varying->has_zero && survey->callers)))
        best = varying;
    return best == &survey->whole ? SIZE_MAX : (size_t)(best - survey->tokens);
}

static void free_candidate(struct candidate *candidate) {
    pool_free(&candidate->values);
    memo_free(&candidate->next_levels);
}

bool streams_find(struct streams *streams, struct span text, const struct reader_format *format) {
    struct survey survey = {0};
    struct buffer scratch = {0};
    size_t seen = 0;
    size_t bare = 0;
    for (struct span line;
         survey.callers < CALLERS_TO_SEE && bare < 8 && lines_take(&text, &scratch, &line);) {
        struct found_record record = record_find(line, format);
        bare += share_reader(record.format, format) && !record.prefix.size;
        if (!share_reader(record.format, format) || !record.prefix.size)
            continue;
        if (!seen)
            prefix_learn(&streams->prefix, record.prefix);
        if (prefix_take(&streams->prefix, &line))
            observe_record(&survey, record);
        seen++;
    }
    streams->word = best_word(&survey);
    for (size_t i = 0; i < MOST_TOKENS; i++)
        free_candidate(&survey.tokens[i]);
    free_candidate(&survey.whole);
    buffer_free(&scratch);
    return streams->word != SIZE_MAX;
}

/* Takes the prefix. A line that lacks it is of a stream with no word. */
static struct span take_word(const struct streams *streams, struct span *line) {
    struct span prefix = *line;
    struct span word = span_of("");
    if (prefix_take(&streams->prefix, line))
        for (size_t i = 0; i <= streams->word; i++)
            word = prefix_take_token(&prefix);
    return word;
}

bool streams_sort(struct streams *streams, struct reader *reader) {
    for (struct span line; lines_next(&reader->lines, &line);) {
        const char *word = pool_add_text(&streams->by_word, take_word(streams, &line));
        struct strand *strand = word ? MEMO(&streams->strands, struct strand, word) : NULL;
        if (!strand)
            return fail_memory(reader->error);
        if (pool_count(&streams->by_word) > MAX_STREAMS)
            return reader_refuse(reader, "interleaved processes", MAX_STREAMS);
        buffer_add_varint(&strand->tail, 2 * reader->lines.number + reader->lines.unterminated);
        buffer_add_sized(&strand->tail, line);
        strand_settle(strand, &streams->spool);
    }
    streams->are_sorted = true;
    streams->current = 1;
    return spool_check(&streams->spool, reader->error) && memory_check(reader->error);
}

static struct strand *strand_at(struct streams *streams, size_t number) {
    return MEMO(&streams->strands, struct strand, pool_at(&streams->by_word, number));
}

bool streams_next_line(struct streams *streams, struct reader *reader, struct span *line) {
    const struct strand *strand = strand_at(streams, streams->current);
    while (!streams->ahead.size) {
        if (!strand ||
            !strand_load(strand, &streams->spool, streams->next_piece++, &streams->piece))
            return false;
        streams->ahead = buffer_span(&streams->piece);
    }
    struct cursor cursor = cursor_over(streams->ahead);
    uint64_t place = cursor_varint(&cursor);
    reader->lines.number = place / 2;
    reader->lines.unterminated = place % 2;
    *line = cursor_sized(&cursor);
    streams->ahead = cursor.failed ? span_of("") : cursor.rest;
    return true;
}

void streams_label(const struct streams *streams, struct batch *batch) {
    struct span word = pool_span(pool_at(&streams->by_word, streams->current));
    uint64_t number = UNKNOWN;
    if (!word.size)
        return;
    if (!span_to_decimal(word, &number))
        number = UNKNOWN;
    struct buffer name = {0};
    buffer_printf(&name, "%s%.*s", number < MAX_STREAMS ? "rank " : "", SPAN_FORMAT(word));
    VECTOR_EACH (event, &batch->events) {
        struct detail detail = *event->detail;
        struct thread thread =
            detail.thread ? *detail.thread : (struct thread){.pid = UNKNOWN, .tid = UNKNOWN};
        if (thread.pid == UNKNOWN)
            thread.pid = number;
        thread.process = tables_string(batch->tables, buffer_span(&name));
        detail.thread = tables_thread(batch->tables, &thread);
        batch_change_detail(batch, event, &detail);
    }
    VECTOR_EACH (finding, &batch->findings) {
        if (finding->has_thread && finding->pid == UNKNOWN)
            finding->pid = number;
    }
    buffer_free(&name);
}

bool streams_advance(struct streams *streams) {
    streams->next_piece = 0;
    return ++streams->current <= pool_count(&streams->by_word);
}

void streams_free(struct streams *streams) {
    for (size_t number = 1; number <= pool_count(&streams->by_word); number++)
        if (strand_at(streams, number))
            strand_free(strand_at(streams, number));
    memo_free(&streams->strands);
    pool_free(&streams->by_word);
    spool_free(&streams->spool);
    buffer_free(&streams->piece);
}
