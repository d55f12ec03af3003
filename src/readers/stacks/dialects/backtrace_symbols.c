/*
 * glibc's backtrace_symbols(), which many programs print when they crash. Some number the lines.
 *
 *     MODULE(NAME+0xOFFSET)[0xADDRESS]
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect backtrace_symbols_dialect;

/* A server's title stands in place of its path: "redis-server *:6379", "postgres: checkpointer". */
static struct span program_in(struct span title) {
    struct span rest = title;
    struct span program = span_take_word(&rest);
    struct span port;
    uint64_t number = 0;
    if (span_is(program, "postgres:") || span_is(program, "nginx:"))
        return span_contains(rest, "/") ? title : span_first(program, program.size - 1);
    bool has_port =
        span_split_last(span_take_word(&rest), ":", NULL, &port) && span_to_decimal(port, &number);
    return has_port && (!rest.size || span_is(rest, "[cluster]") || span_is(rest, "[sentinel]"))
               ? program
               : title;
}

/* With no name, the offset is in the module. */
static bool parse_place(struct span inside, struct frame_text *frame) {
    uint64_t offset = 0;
    struct span name = inside;
    bool has_offset =
        (span_contains(inside, "+0") && frame_take_offset(&name, &offset)) ||
        (span_split_last(inside, "-0x", &name, &inside) && span_to_hex(inside, &offset));
    uint64_t base = 0;
    name.size = span_to_address(name, &base) ? 0 : name.size; /* as the X server has it */
    frame->has_offset = has_offset && !name.size;
    frame->offset = offset;
    frame->function = span_is(name, "?") ? span_of("") : name;
    return has_offset || !inside.size;
}

/* The X server has "3: MODULE (". With no blank there, the number could be a rank's. */
static struct span take_level(struct span line, struct parsed_frame *frame) {
    struct span rest = line;
    struct span path;
    uint64_t level = 0;
    if (!span_take_decimal(&rest, &level) || !span_take(&rest, ": ") ||
        !span_split(rest, " (", &path, NULL) || !frame_may_be_path(path))
        return line;
    frame->level = level;
    return rest;
}

/* Ray has the function's name after the address. */
static struct span take_added_name(struct span *line) {
    struct span rest;
    if (!span_split(*line, ") [0x", NULL, &rest) || !span_split(rest, "] ", NULL, &rest))
        return span_of("");
    line->size -= rest.size + strlen(" ");
    return rest;
}

static void parse_line(struct span line, struct parsed_frame *frame) {
    enum { FEWEST_DIGITS_ALONE = 6 };
    line = take_level(line, frame);
    const char *opening = frame->level == UNKNOWN ? "(" : " (";
    struct span place = line;
    struct span added_name = take_added_name(&place);
    struct span address = span_of("");
    struct span path;
    struct span inside;
    bool has_address = span_take_suffix(&place, "]") &&
                       span_split_last(place, "[", &place, &address) &&
                       span_to_address(address, &frame->text.address);
    if (!has_address) { /* a line that is cut */
        bool has_group = span_split(line, opening, &path, &inside);
        if (has_group && span_contains(path, "/") && frame_may_be_path(path)) {
            frame->text.library = path;
            frame->form = FRAME_OPEN;
        }
        return;
    }
    bool is_apart = span_take_suffix(&place, " ");
    bool has_group = span_split(place, opening, &path, &inside) && span_take_suffix(&inside, ")");
    frame->text.library = program_in(has_group ? path : place);
    frame->text.has_address = true;
    frame->is_telling = has_group || span_contains(place, "/");
    bool is_frame = has_group           ? path.size && parse_place(inside, &frame->text)
                    : frame->is_telling ? true
                                        : !(is_apart && place.size) && !span_contains(place, "(") &&
                                              address.size >= strlen("0x") + FEWEST_DIGITS_ALONE;
    if (is_frame && frame_may_be_path(frame->text.library))
        frame->form = FRAME_WHOLE;
    if (!frame->text.function.size && span_ends(added_name, ")"))
        frame->text.function = added_name;
}

static bool starts_line_frame(struct span line) {
    uint64_t level = 0;
    if (span_take_decimal(&line, &level))
        span_take(&line, ": ");
    return span_contains(line, "/") && frame_may_be_path(line);
}

static void parse_frame(struct span text, struct parsed_frame *frame) {
    parse_line(text, frame);
    if (frame->form != FRAME_WHOLE || !frame->is_telling)
        *frame = (struct parsed_frame){.level = UNKNOWN};
}

/* Redis heads each stack with "7 NAME", and with " *" after that if the thread crashed. */
static bool take_redis_thread(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct target_id thread = NO_TARGET_ID;
    bool has_crashed = span_take_suffix(&line, " *");
    if (!dump->repeated_line || !span_take_decimal(&line, &thread.tid) ||
        !span_take_blanks(&line) || !line.size || !is_letter(line.data[0]) ||
        span_contains(line, " "))
        return false;
    thread.name = line;
    dump_introduce_thread(reader, &backtrace_symbols_dialect, &thread);
    dump->crash.is_due = has_crashed;
    return true;
}

/* Each program has its own words: "got signal 11", "caught SIGSEGV", "signal: 6". */
static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span rest;
    if (span_is(line, "EIP:")) { /* Redis then shows one frame of the stack to come */
        dump->repeated_line = reader->lines.number + 1;
        return true;
    }
    if (span_is(line, "======= Backtrace: =========")) { /* as glibc had it before it aborted */
        dump_introduce(reader, &backtrace_symbols_dialect);
        dump_announce_crash(reader, &backtrace_symbols_dialect, span_of("SIGABRT"));
        return true;
    }
    if (take_redis_thread(reader, line))
        return true;
    if (!span_split(line, "ignal", NULL, &rest) && !span_split(line, "aught ", NULL, &rest))
        return false;
    while (rest.size && strchr(" :=(", rest.data[0]))
        rest = span_after(rest, 1);
    struct span signal = crash_signal_in(rest);
    if (signal.size && !dump->crash.is_due)
        dump_announce_crash(reader, &backtrace_symbols_dialect, signal);
    return false; /* the line may be a prefix and a record too */
}

static const struct dialect backtrace_symbols_dialect = {
    .parse_frame = parse_frame,
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .take_notice = take_notice,
    .is_of_backtrace = true,
};

DIALECT_FORMAT(backtrace_symbols, "backtrace-symbols", "the lines of glibc's backtrace_symbols()",
               "[0x");
