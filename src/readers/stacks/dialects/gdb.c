/*
 * GDB, and those that print as it does: cuda-gdb, gfortran, pt-eustack-resolver.
 *
 *     Thread 2 (Thread 0x7f1f (LWP 7) "name"):
 *     #1  0x10 in NAME (ARGUMENTS) at FILE:LINE
 */
#include "readers/formats.h"
#include "readers/gdb/arguments.h"
#include "readers/stacks/dialects/gdb_session.h"

/* cuda-gdb puts `<<<(30,1,1),(256,1,1)>>>` after a kernel's name. */
static struct span without_launch(struct span name) {
    if (span_ends(name, ">>>"))
        span_split_last(name, "<<<(", &name, NULL);
    return name;
}

/* cuda-gdb has "FILE:LINE in NAME inlined from FILE:LINE". */
static void set_place(struct parsed_frame *frame, struct span place) {
    struct span inner;
    struct span outer;
    struct span name;
    if (span_split_last(place, " inlined from ", &inner, &outer) &&
        span_split(inner, " in ", &inner, &name)) {
        frame->inlined = frame->text;
        frame->inlined.is_inlined = true;
        frame_set_name(&frame->inlined, without_launch(name));
        frame_text_set_position(&frame->inlined, inner);
        place = outer;
    }
    frame_set_place(frame, place);
}

static void parse_arguments(struct span name, struct span rest, struct parsed_frame *frame) {
    frame_set_name(&frame->text, without_launch(name));
    frame->has_arguments = frame->is_full = true;
    frame->form = FRAME_WHOLE;
    bool is_closed = arguments_skip(&rest);
    bool is_apart = is_closed && span_take_blanks(&rest);
    if (is_apart && span_take(&rest, "at "))
        set_place(frame, span_trim(rest));
    else if (is_apart && span_take(&rest, "from "))
        frame_set_library(&frame->text, span_trim(rest));
    else
        frame->form = is_closed && !rest.size ? FRAME_NO_PLACE : FRAME_OPEN;
    frame->is_telling = frame->form == FRAME_WHOLE || frame->text.has_address;
}

static void parse_without_arguments(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span place;
    frame_take_tail(&text, &frame->text);
    frame->form = FRAME_WHOLE;
    if (frame_split_at(text, " at ", &name, &place)) {
        set_place(frame, place);
    } else if (frame_split_at(text, " from ", &name, &place)) {
        frame_set_library(&frame->text, place);
    } else {
        name = text;
        frame->form = FRAME_BARE;
        frame->is_bare_by_rule = span_is(text, "???"); /* as gfortran has it */
    }
    frame_set_rest_as_name(frame, without_launch(name));
    frame->is_full = frame->text.library.size;
    frame->is_telling = frame->form == FRAME_WHOLE;
}

static void parse_frame(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span rest;
    bool has_address = frame_take_address(&text, frame);
    if (!has_address && (!text.size || is_digit(text.data[0]) || text.data[0] == ':'))
        return;
    bool has_in = (has_address || span_take(&text, "<unavailable> ")) && frame_take_in(&text);
    if (span_is(text, SIGNAL_FRAME) || span_is(text, "<function called from gdb>")) {
        frame->text.function = text;
        frame->form = FRAME_WHOLE;
        frame->is_telling = true;
    } else if (has_address && !has_in) {
        frame->form = text.size ? FRAME_NONE : FRAME_BARE;
    } else if (arguments_find(text, &name, &rest)) {
        parse_arguments(name, rest, frame);
    } else if (has_address) {
        parse_without_arguments(text, frame);
    }
}

static const char *const targets[] = {"Thread ", "LWP ", "process ", "Process ", "Remote ", NULL};

/* `Thread 2 (Thread 0x7f.. (LWP 7) "name"):` */
static bool parse_thread(struct span line, struct thread_header *header) {
    struct span before;
    if (span_split(line, "): #", &before, NULL) || span_split(line, "):#", &before, NULL)) {
        header->rest = span_after(line, before.size + strlen("):"));
        line.size -= header->rest.size;
    }
    if (!console_numbered_thread(line, &header->id) || !span_split(line, " (", NULL, &line))
        return false;
    header->is_common =
        !span_starts_any(line, targets) && !span_is(line, "Thread") && !span_is(line, "LWP");
    if (span_ends(line, "):") || span_ends(line, "\":"))
        return true;
    int depth = 1;
    for (size_t i = 0; i < line.size; i++)
        depth += (line.data[i] == '(') - (line.data[i] == ')');
    header->is_cut = depth > 0;
    return !header->is_common && (header->is_cut || (!depth && span_ends(line, ")")));
}

/* `==== THREAD 1 (TCB: 0x3ffb1000, name: 'main') ====` */
static bool parse_esp_idf_thread(struct span line, struct thread_header *header) {
    while (span_take(&line, "="))
        continue;
    span_take_blanks(&line);
    if (!span_take(&line, "THREAD ") || !span_take_decimal(&line, &header->id.number) ||
        !span_take(&line, " (TCB"))
        return false;
    header->is_cut = !span_split(line, "name: '", NULL, &line) ||
                     !span_split_last(line, "')", &header->id.name, NULL);
    return true;
}

/* Takes a quoted name or a group in parentheses, and the blanks after it. */
static bool take_description(struct span *text) {
    struct span rest = *text;
    if (span_take(&rest, "\"")) {
        if (!span_split(rest, "\" ", NULL, &rest))
            return false;
    } else if (span_starts(rest, "(anonymous namespace)") || !span_take(&rest, "(") ||
               !span_split(rest, ") ", NULL, &rest)) {
        return false;
    }
    *text = span_trim(rest);
    return true;
}

/* A row of `info threads`: `* 2  Thread 0x7f.. (LWP 7) "name"  0x10 in NAME (ARGUMENTS)` */
static bool parse_listed_thread(struct span line, struct thread_header *header) {
    uint64_t number = 0;
    struct parsed_frame frame;
    header->is_selected = span_take(&line, "*");
    span_take_blanks(&line);
    if (!console_take_number(&line, &number) || !span_take_blanks(&line) ||
        !span_starts_any(line, targets))
        return false;
    struct span rest = line;
    span_take_word(&rest);
    span_take_word(&rest);
    if (span_take(&rest, "of process "))
        span_take_word(&rest);
    while (take_description(&rest))
        continue;
    header->id = console_target_id(span_first(line, line.size - rest.size));
    header->id.number = number;
    frame_parse_by(parse_frame, rest, &frame);
    header->may_lack_stack = true;
    if (frame.form != FRAME_NONE)
        header->listed_frame = rest;
    return frame.form != FRAME_NONE || span_is(rest, "(running)");
}

static bool parse_header(struct span line, struct thread_header *header) {
    if (span_take(&line, "Thread "))
        return parse_thread(line, header);
    return span_starts(line, "=") || span_starts(line, "THREAD ")
               ? parse_esp_idf_thread(line, header)
               : parse_listed_thread(line, header);
}

const struct dialect gdb_dialect = {
    .parse_frame = parse_frame,
    .parse_header = parse_header,
    .header_starts = "T=*123456789",
    .take_notice = gdb_take_notice,
    .score_notice = transcript_score,
    .is_debugger = true,
};

DIALECT_FORMAT(gdb, "gdb", "GDB, cuda-gdb or gfortran backtraces, and stepping", "#", " in ",
               "Thread ", "THREAD ", "LWP ", "process ", "Remote ", "=> 0x", "Focus ", "Program ");
