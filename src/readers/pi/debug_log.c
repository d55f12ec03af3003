#include "readers/pi/debug_log.h"

#include <resolv.h>

#define MARK "<PIPROF>"

enum {
    LINE_CHARACTERS = 72,
    LINE_BYTES = 54,
    CHECK_DIGITS = 10,
    SHORTEST_RULE = 4,
    MOST_PADDING = 2
};

static bool is_rule(struct span text) {
    size_t length = 0;
    while (length < text.size && text.data[length] == '=')
        length++;
    return length == text.size && length >= SHORTEST_RULE;
}

static bool is_full_line(struct span text) {
    return text.size == LINE_CHARACTERS + 1 && is_digit(text.data[LINE_CHARACTERS]);
}

enum score debug_log_score(struct span line) {
    return span_split(line, MARK, NULL, &line) && (is_rule(line) || is_full_line(line))
               ? SCORE_CERTAIN
               : SCORE_NONE;
}

/* The offset of the first lost byte in a range of the block, or the range's end. */
static size_t first_loss(const struct debug_log *log, size_t from, size_t to) {
    for (size_t at = from; at < to; at += LINE_BYTES - at % LINE_BYTES)
        if (!log->lines.items[at / LINE_BYTES])
            return at;
    return to;
}

/* Whether the block's chunks can all be followed, and end where it does. */
static bool chain_holds(const struct debug_log *log) {
    size_t at = 0;
    while (at + CHUNK_HEADER_BYTES <= log->block.size &&
           first_loss(log, at, at + CHUNK_HEADER_BYTES) == at + CHUNK_HEADER_BYTES)
        at += CHUNK_HEADER_BYTES + chunk_header_parse(log->block.data + at).size;
    return at == log->block.size;
}

static void deliver_range(struct debug_log *log, struct demux *demux, uint8_t id, size_t from,
                          size_t to) {
    for (size_t size = 0; from < to; from += size) {
        size = MIN(to - from, LINE_BYTES - from % LINE_BYTES);
        uint64_t line = log->lines.items[from / LINE_BYTES];
        if (line)
            demux_deliver(demux, id, (struct span){log->block.data + from, size}, line);
        else
            demux_break(demux, id);
    }
}

/* Delivers the chunks in the block's first `size` bytes. Returns the id of the last. */
static uint8_t deliver_chunks(struct debug_log *log, struct demux *demux, size_t size) {
    struct chunk_header header = {0};
    for (size_t at = 0; at + CHUNK_HEADER_BYTES <= size; at += header.size) {
        header = chunk_header_parse(log->block.data + at);
        at += CHUNK_HEADER_BYTES;
        deliver_range(log, demux, header.id, at, MIN(at + header.size, size));
    }
    return header.id;
}

/* Where the chunk that holds the byte before `offset` ends, or 0 if its header is not whole. */
static size_t chunk_end(const struct debug_log *log, size_t offset) {
    size_t at = 0;
    while (at + CHUNK_HEADER_BYTES <= offset)
        at += CHUNK_HEADER_BYTES + chunk_header_parse(log->block.data + at).size;
    return at > offset ? at : 0;
}

/*
 * The check digits cannot show a loss just before the last line, which has none, nor one of ten
 * lines. Then the chunks overrun the block, and only the bytes before the loss are sound.
 */
static void deliver_damaged_block(struct debug_log *log, struct demux *demux, bool at_end) {
    size_t size = log->block.size;
    size_t full_lines = (log->lines.count - log->has_last_line) * LINE_BYTES;
    size_t sound = first_loss(log, 0, at_end ? size : full_lines);
    size_t end = chunk_end(log, sound);
    size_t lacking = end > size ? end - size : 0;
    bool in_one_chunk = lacking && (!log->has_last_line || lacking % LINE_BYTES == 0);
    if (!log->reported && lacking >= (size_t)CHECK_DIGITS * LINE_BYTES && log->has_last_line)
        sound = MIN(sound, CHUNK_HEADER_BYTES); /* ten lines may be gone from anywhere */
    uint8_t id = deliver_chunks(log, demux, sound);
    if (in_one_chunk && !at_end)
        demux_break(demux, id);
    else
        demux_break_all(demux);
    deliver_range(log, demux, in_one_chunk ? id : 0, sound, size);

    uint64_t line = demux->reader->lines.number;
    if (at_end)
        stream_report(&demux->framing, at_line(FINDING_TRUNCATED, line),
                      "the log ends inside a block; what there is of it is read");
    else if (!log->reported)
        stream_report(&demux->framing, at_line(FINDING_CORRUPT, line),
                      "this block is shorter than its chunks, so lines of it were lost");
}

static void end_block(struct debug_log *log, struct demux *demux, bool at_end) {
    if (chain_holds(log))
        deliver_chunks(log, demux, log->block.size);
    else
        deliver_damaged_block(log, demux, at_end);
    log->block.size = log->lines.count = 0;
    log->has_last_line = log->reported = false;
}

static bool add_line(struct debug_log *log, uint64_t number, const void *bytes, size_t size) {
    if (!buffer_reserve(&log->block, size) || !VECTOR_RESERVE(&log->lines, log->lines.count + 1))
        return false;
    buffer_add(&log->block, bytes, size);
    log->lines.items[log->lines.count++] = number;
    return true;
}

static void follow_check_digit(struct debug_log *log, struct demux *demux, unsigned digit) {
    if (log->has_last_line && !digit) {
        end_block(log, demux, false); /* its closing line is lost, and nothing else */
    } else if (log->has_last_line) {  /* that was a full line, cut short */
        log->block.size = --log->lines.count * LINE_BYTES;
        log->has_last_line = false;
    }
    unsigned expected = (unsigned)(log->lines.count % CHECK_DIGITS);
    if (digit == expected)
        return;
    stream_report(&demux->framing, at_line(FINDING_CORRUPT, demux->reader->lines.number),
                  "expected check digit %u, found %u: a line of the log was lost, and with it the "
                  "rest of its stream",
                  expected, digit);
    log->reported = true;
    while (log->lines.count % CHECK_DIGITS != digit &&
           add_line(log, 0, (char[LINE_BYTES]){0}, LINE_BYTES))
        continue;
}

static void take_line(struct debug_log *log, struct demux *demux, struct span text) {
    log->rules_in_a_row = is_rule(text) ? log->rules_in_a_row + 1 : 0;
    if (log->rules_in_a_row == 3) { /* one block's end, and then a block with nothing in it */
        stream_report(&demux->framing, at_line(FINDING_CORRUPT, demux->reader->lines.number),
                      "all lines of this block were lost, so no stream can be followed past it");
        demux_break_all(demux);
    }
    if (log->rules_in_a_row) {
        end_block(log, demux, false);
        return;
    }
    bool full = is_full_line(text);
    if (!text.size || (!full && text.size > LINE_CHARACTERS))
        return;
    char characters[LINE_CHARACTERS + 1] = {0};
    memcpy(characters, text.data, MIN(text.size, LINE_CHARACTERS));
    if (demux->reader->lines.unterminated)
        characters[MIN(text.size, LINE_CHARACTERS) / 4 * 4] = '\0';
    uint8_t bytes[LINE_BYTES + 1];
    int size = b64_pton(characters, bytes, sizeof bytes);
    if (size < 0 || (full && size < LINE_BYTES - MOST_PADDING))
        return; /* a garbled line is a lost line */
    if (full)
        follow_check_digit(log, demux, (unsigned)(text.data[LINE_CHARACTERS] - '0'));
    else if (log->has_last_line)
        end_block(log, demux, false);
    if (add_line(log, demux->reader->lines.number, bytes, (size_t)size))
        log->has_last_line = !full || size < LINE_BYTES; /* a padded full line is the last too */
}

bool debug_log_read(struct debug_log *log, struct demux *demux, bool *ended) {
    struct reader *reader = demux->reader;
    for (size_t step = 0; step < BATCH_ITEMS && !*ended; step++) {
        struct span line;
        *ended = !lines_next(&reader->lines, &line);
        if (*ended)
            end_block(log, demux, true);
        else if (span_split(line, MARK, NULL, &line))
            take_line(log, demux, span_trim(line));
        if (log->block.size > MAX_BLOCK_BYTES)
            return reader_refuse(reader, "bytes in a block", MAX_BLOCK_BYTES);
    }
    return true;
}

void debug_log_free(struct debug_log *log) {
    buffer_free(&log->block);
    VECTOR_FREE(&log->lines);
}
