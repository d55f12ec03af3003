/*
 * glibc's backtrace_symbols(), which many programs print when they crash. Some number the lines.
 *
 *     MODULE(NAME+0xOFFSET)[0xADDRESS]
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect backtrace_symbols_dialect;

/* Whether it can be a path, and has none of a prefix's punctuation. */
static bool is_path(struct span text) {
    for (size_t i = 0; i < text.size; i++)
        if (strchr(" \t:[]|<>=\"", text.data[i]))
            return false;
    return true;
}

/* With no name, the offset is in the module. */
static bool parse_place(struct span inside, struct frame_text *frame) {
    uint64_t offset = 0;
    struct span name = inside;
    bool has_offset =
        (span_contains(inside, "+0") && frame_take_offset(&name, &offset)) ||
        (span_split_last(inside, "-0x", &name, &inside) && span_to_hex(inside, &offset));
    frame->has_offset = has_offset && !name.size;
    frame->offset = offset;
    frame->function = name;
    return has_offset || !inside.size;
}

static void parse_line(struct span line, struct parsed_frame *frame) {
    enum { FEWEST_DIGITS_ALONE = 6 };
    struct span place = line;
    struct span address = span_of("");
    struct span path;
    struct span inside;
    bool has_address = span_take_suffix(&place, "]") &&
                       span_split_last(place, "[", &place, &address) &&
                       span_to_address(address, &frame->text.address);
    if (!has_address) { /* a line that is cut */
        bool has_group = span_split(line, "(", &path, &inside);
        if (has_group && span_contains(path, "/") && is_path(path)) {
            frame->text.library = path;
            frame->form = FRAME_OPEN;
        }
        return;
    }
    bool is_apart = span_take_suffix(&place, " ");
    bool has_group = span_split(place, "(", &path, &inside) && span_take_suffix(&inside, ")");
    frame->text.library = has_group ? path : place;
    frame->text.has_address = true;
    frame->is_telling = has_group || span_contains(place, "/");
    bool is_frame = has_group           ? path.size && parse_place(inside, &frame->text)
                    : frame->is_telling ? true
                                        : !(is_apart && place.size) && !span_contains(place, "(") &&
                                              address.size >= strlen("0x") + FEWEST_DIGITS_ALONE;
    if (is_frame && is_path(frame->text.library))
        frame->form = FRAME_WHOLE;
}

static bool starts_line_frame(struct span line) {
    return span_contains(line, "/") && is_path(line);
}

static void parse_frame(struct span text, struct parsed_frame *frame) {
    parse_line(text, frame);
    if (frame->form != FRAME_WHOLE || !frame->is_telling)
        *frame = (struct parsed_frame){.level = UNKNOWN};
}

/* Each program has its own words: "got signal 11", "caught SIGSEGV", "signal: 6". */
static bool take_notice(struct reader *reader, struct span line) {
    struct span rest;
    if (!span_split(line, "ignal", NULL, &rest) && !span_split(line, "aught ", NULL, &rest))
        return false;
    while (rest.size && strchr(" :=(", rest.data[0]))
        rest = span_after(rest, 1);
    struct span signal = crash_signal_in(rest);
    if (signal.size && !((struct stack_dump *)reader->state)->crash.is_due)
        dump_announce_crash(reader, &backtrace_symbols_dialect, signal);
    return false; /* the line may be a prefix and a record too */
}

static const struct dialect backtrace_symbols_dialect = {
    .parse_frame = parse_frame,
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .take_notice = take_notice,
};

DIALECT_FORMAT(backtrace_symbols, "backtrace-symbols", "the lines of glibc's backtrace_symbols()",
               "[0x");
