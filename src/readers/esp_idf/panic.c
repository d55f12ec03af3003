/* What ESP-IDF prints on a panic: its cause, the registers, and "Backtrace: 0xPC:0xSP 0xPC:0xSP".
 */
#include "readers/esp_idf/backtraces.h"
#include "readers/esp_idf/decoders.h"
#include "readers/formats.h"

enum { BACKTRACES_TO_KEEP = 64 };

struct panic {
    struct backtraces backtraces;
    struct buffer cause; /* of a panic whose backtrace is still to come */

    /* A monitor may break the raw line, to name the addresses so far. Each is from 1, or 0. */
    size_t open_raw, open_decoded;
    struct buffer line_before; /* a monitor names the addresses in it */
};

static bool take_pair(struct span *text, uint64_t *pc, uint64_t *stack_pointer) {
    struct span rest = *text;
    if (!esp_take_address(&rest, pc) || !span_take(&rest, ":") ||
        !esp_take_address(&rest, stack_pointer))
        return false;
    span_take_blanks(&rest);
    *text = rest;
    return true;
}

static bool starts_with_pair(struct span text) {
    uint64_t pc = 0;
    uint64_t stack_pointer = 0;
    return take_pair(&text, &pc, &stack_pointer);
}

/* Xtensa's "PC : 0x400d10a2  PS : ...", or RISC-V's "MEPC : 0x42001a10  RA : ...". */
static bool parse_registers(struct span line, uint64_t *pc) {
    if (!span_take(&line, "PC ") && !span_take(&line, "MEPC "))
        return false;
    span_take_blanks(&line);
    return span_take(&line, ": ") && esp_take_address(&line, pc) && span_take_blanks(&line) &&
           (span_starts(line, "PS ") || span_starts(line, "RA "));
}

/* ESPHome's "BT1: 0x4018F30D", of a crash before the latest boot. */
static bool parse_stored_frame(struct span line, uint64_t *level, uint64_t *pc) {
    return span_split(line, " BT", NULL, &line) && span_take_decimal(&line, level) &&
           span_take(&line, ": ") && esp_take_address(&line, pc);
}

/* Empty unless the line tells of a panic. */
static struct span cause_in(struct span line) {
    struct span cause;
    if (span_starts(line, "Guru Meditation Error") && span_split(line, "(", NULL, &cause) &&
        span_split(cause, ")", &cause, NULL))
        return cause;
    return span_starts(line, "abort() was called at PC ")    ? span_of("abort")
           : span_starts(line, "assert failed: ")            ? span_of("assert")
           : span_contains(line, "*** A stack overflow in ") ? span_of("stack overflow")
                                                             : span_of("");
}

/* A whole backtrace takes the place of the registers before it. Returns its number, or 0. */
static size_t open_backtrace(struct reader *reader, enum backtrace_kind kind) {
    struct panic *panic = reader->state;
    struct backtraces *all = &panic->backtraces;
    struct backtrace backtrace = {kind, all->entries.count,
                                  .is_partial = kind == BACKTRACE_REGISTERS};
    bool is_whole = kind == BACKTRACE_RAW || kind == BACKTRACE_DECODED;
    for (size_t i = all->list.count; is_whole && i--;) {
        struct backtrace *earlier = &all->list.items[i];
        earlier->is_dropped |= earlier->kind == BACKTRACE_REGISTERS;
        if (earlier->kind != BACKTRACE_NAMES)
            break;
    }
    if (kind != BACKTRACE_NAMES)
        backtrace.signal = tables_string(reader->tables, buffer_span(&panic->cause));
    if (is_whole)
        panic->cause.size = 0;
    size_t count = all->list.count;
    VECTOR_PUSH(&all->list, backtrace);
    return all->list.count > count ? all->list.count : 0;
}

/* The entries of a backtrace stay together, so those of later ones make room. */
static bool add_entry(struct reader *reader, size_t number, const struct frame_text *text,
                      uint64_t stack_pointer) {
    struct backtraces *all = &((struct panic *)reader->state)->backtraces;
    struct backtrace_entry entry = {frame_text_intern(reader->tables, text), stack_pointer};
    if (all->entries.count == MAX_STACK_DEPTH)
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    if (!number || !entry.frame || !VECTOR_RESERVE(&all->entries, all->entries.count + 1))
        return true;
    struct backtrace *backtrace = &all->list.items[number - 1];
    size_t end = backtrace->first + backtrace->count++;
    memmove(all->entries.items + end + 1, all->entries.items + end,
            (all->entries.count++ - end) * sizeof entry);
    all->entries.items[end] = entry;
    for (size_t later = number; later < all->list.count; later++)
        all->list.items[later].first++;
    return true;
}

static bool take_pairs(struct reader *reader, struct span text) {
    struct panic *panic = reader->state;
    struct frame_text frame = {.has_address = true};
    for (uint64_t stack_pointer = 0; take_pair(&text, &frame.address, &stack_pointer);)
        if (!add_entry(reader, panic->open_raw, &frame, stack_pointer))
            return false;
    if (panic->open_raw)
        panic->backtraces.list.items[panic->open_raw - 1].is_partial =
            span_starts(text, "|") || span_starts(text, "0") || span_starts(text, "...");
    if (span_starts(text, "0"))
        reader_report(reader, at_bad_line(reader), "expected \"0xPC:0xSP\"");
    return true;
}

/* Takes the line if it says more of the call before it. */
static bool amend_call(struct reader *reader, enum decoded_kind kind, struct frame_text *text) {
    struct panic *panic = reader->state;
    struct backtrace_entry *last = VECTOR_LAST(&panic->backtraces.entries);
    if (!panic->open_decoded || !last)
        return reader_pass(reader);
    struct frame frame = *last->frame;
    if (kind == DECODED_CALLER) {
        frame.flags |= FRAME_INLINED;
    } else {
        frame.file = tables_string(reader->tables, text->file);
        frame.line = text->line <= UINT32_MAX ? (uint32_t)text->line : 0;
    }
    const struct frame *amended = tables_frame(reader->tables, &frame);
    last->frame = amended ? amended : last->frame;
    text->has_address = true;
    text->address = frame.address;
    return kind != DECODED_CALLER || add_entry(reader, panic->open_decoded, text, 0);
}

static bool suspend(struct reader *reader) {
    struct panic *panic = reader->state;
    backtraces_flush(&panic->backtraces, reader);
    panic->open_raw = panic->open_decoded = 0;
    return true;
}

static bool has_address(struct span line, uint64_t address) {
    for (uint64_t found = 0; span_split(line, "0x", NULL, &line);) {
        struct span digits = span_first(line, 8);
        if (span_take_hex(&digits, &found) && found == address)
            return true;
    }
    return false;
}

static bool take_decoded(struct reader *reader, enum decoded_kind kind, struct frame_text *text) {
    struct panic *panic = reader->state;
    if (kind == DECODED_CALLER || kind == DECODED_POSITION)
        return amend_call(reader, kind, text);
    bool is_held = backtraces_hold(&panic->backtraces, text->address);
    if ((kind == DECODED_NUMBERED && !is_held) || (kind == DECODED_ADDRESS && !panic->open_decoded))
        return reader_pass(reader);
    if (kind == DECODED_COUNTER) {
        panic->open_decoded = 0;
        return is_held || add_entry(reader, open_backtrace(reader, BACKTRACE_REGISTERS), text, 0);
    }
    bool is_note = has_address(buffer_span(&panic->line_before), text->address);
    if (!panic->open_decoded)
        panic->open_decoded = open_backtrace(reader, is_note ? BACKTRACE_NAMES : BACKTRACE_DECODED);
    return add_entry(reader, panic->open_decoded, text, 0);
}

/* Rust's panic handler has an address on each line. */
static bool continues_raw(const struct panic *panic, struct span line, struct frame_text *frame) {
    *frame = (struct frame_text){0};
    frame->has_address =
        line.size == strlen("0x400d10a2") && span_to_address(line, &frame->address);
    return panic->open_raw &&
           (frame->has_address || starts_with_pair(line) || span_starts(line, "|<-"));
}

static bool take_other_line(struct reader *reader, struct span line) {
    struct panic *panic = reader->state;
    struct frame_text pc = {.has_address = true};
    struct span cause = cause_in(line);
    uint64_t level = 0;
    size_t open_raw = panic->open_raw;
    panic->open_raw = panic->open_decoded = 0;
    if (parse_stored_frame(line, &level, &pc.address)) {
        panic->open_raw = level && open_raw ? open_raw : open_backtrace(reader, BACKTRACE_RAW);
        if (level && !open_raw && panic->open_raw)
            VECTOR_LAST(&panic->backtraces.list)->is_partial = true;
        return add_entry(reader, panic->open_raw, &pc, 0);
    }
    if (span_take(&line, "Backtrace:")) {
        panic->open_raw = open_backtrace(reader, BACKTRACE_RAW);
        return take_pairs(reader, span_trim(line));
    }
    if (parse_registers(line, &pc.address))
        return add_entry(reader, open_backtrace(reader, BACKTRACE_REGISTERS), &pc, 0);
    if (cause.size)
        buffer_set(&panic->cause, cause);
    return cause.size || reader_pass(reader);
}

static bool take_line(struct reader *reader, struct span line) {
    struct panic *panic = reader->state;
    struct frame_text frame;
    line = span_trim(line);
    size_t count = panic->backtraces.list.count;
    if (count >= (span_starts(line, "Backtrace:") ? 1 : 4) * BACKTRACES_TO_KEEP)
        suspend(reader);
    if (!line.size || (!panic->backtraces.list.count && reader_pause(reader)))
        return true;
    enum decoded_kind kind = decoded_line_parse(line, &frame);
    if (kind != DECODED_NOTHING)
        return take_decoded(reader, kind, &frame);
    buffer_set(&panic->line_before, span_first(line, KIB));
    if (!continues_raw(panic, line, &frame))
        return take_other_line(reader, line);
    panic->open_decoded = 0;
    return frame.has_address ? add_entry(reader, panic->open_raw, &frame, 0)
                             : take_pairs(reader, line);
}

static enum score score(struct span line) {
    struct frame_text frame;
    uint64_t pc = 0;
    uint64_t level = 0;
    line = span_trim(line);
    if (span_take(&line, "Backtrace:"))
        return starts_with_pair(span_trim(line)) ? SCORE_CERTAIN : SCORE_NONE;
    if (parse_registers(line, &pc) || parse_stored_frame(line, &level, &pc))
        return SCORE_EVIDENT;
    enum decoded_kind kind = decoded_line_parse(line, &frame);
    if (kind != DECODED_CALL && kind != DECODED_COUNTER)
        return SCORE_NONE;
    bool is_code = frame.address >> 28 == 4; /* on each of these chips */
    return frame.line                                       ? SCORE_EVIDENT
           : is_code && !span_contains(frame.function, " ") ? SCORE_CLEAR
                                                            : SCORE_NONE;
}

static void release(void *state) {
    struct panic *panic = state;
    backtraces_free(&panic->backtraces);
    buffer_free(&panic->cause);
    buffer_free(&panic->line_before);
}

const struct reader_format esp_idf_reader = {
    .name = "esp-idf",
    .description = "ESP-IDF's panics, raw or decoded",
    .state_size = sizeof(struct panic),
    .score = score,
    .marks = (const char *const[]){"0x", NULL},
    .line = take_line,
    .suspend = suspend,
    .release = release,
};
