#include <inttypes.h>

#include "base/text.h"
#include "cli/annotate.h"

static void add_field(struct buffer *out, const char *text, char end) {
    text_add_printable(out, span_of(text ? text : "??"));
    buffer_add_byte(out, (uint8_t)end);
}

/* A row for each frame, innermost first, as `addr2line -i` lists them. */
static void add_positions(struct buffer *out, tracemill_symbols *symbols) {
    const tracemill_frame *frame = NULL;
    for (size_t i = 0;
         (frame = tracemill_resolved_at(symbols, i)) && (i || frame->inlined || frame->file); i++) {
        buffer_add_byte(out, '\t');
        add_field(out, frame->function, '\t');
        add_field(out, frame->file, ':');
        buffer_printf(out, "%" PRIu64 "\n", frame->line == UNKNOWN ? 0 : frame->line);
    }
}

static bool add_row(struct session *session, uint64_t address) {
    struct buffer *out = &session->output.pending;
    const tracemill_frame *frame =
        (session->options.lines ? tracemill_resolve : tracemill_resolve_symbol)(
            session->symbols, address, &session->error);
    if (!frame)
        return false;
    buffer_add_address(out, address);
    buffer_add_byte(out, '\t');
    add_field(out, frame->function, '\t');
    if (frame->function)
        buffer_add_address(out, frame->function_offset);
    buffer_add_text(out, frame->function ? "\t" : "??\t");
    add_field(out, frame->module, '\n');
    add_positions(out, session->symbols);
    return true;
}

static bool parse_address(struct span word, uint64_t *address) {
    return span_to_address(word, address) || span_to_hex(word, address);
}

static bool resolve_operands(struct session *session) {
    VECTOR_EACH (operand, &session->options.operands) {
        uint64_t address = 0;
        if (!parse_address(span_of(*operand), &address))
            return fail(&session->error, TRACEMILL_USAGE, "expected a hex address, not '%s'",
                        *operand);
        if (!add_row(session, address))
            return false;
    }
    return true;
}

/* Answers go out before waiting for more input, so that a program can converse through pipes. */
static size_t pull_after_flushing(struct input *input, char *into, size_t room) {
    struct session *session = input->state;
    if (!output_flush(&session->output, &input->failure))
        return 0;
    return input->inner->source->pull(input->inner, into, room);
}

static void leave_open(struct input *input) {
    (void)input;
}

static bool resolve_input(struct session *session) {
    static const struct input_source source = {pull_after_flushing, leave_open};
    struct input *file = input_open("-", &session->error);
    struct lines lines = {.input = file ? input_new(file->name, &source, session, file) : NULL};
    if (!lines.input) {
        input_close(file);
        return file && fail_memory(&session->error);
    }
    for (struct span line; !session->error.status && lines_next(&lines, &line);) {
        for (struct span word; (word = span_take_word(&line)).size;) {
            uint64_t address = 0;
            if (parse_address(word, &address)) {
                add_row(session, address);
                continue;
            }
            say("standard input: line %" PRIu64 ": expected a hex address, not '%.*s'",
                lines.number, SPAN_FORMAT(span_first(word, 80)));
            buffer_add_text(&session->output.pending, "??\t??\t??\t??\n");
            session->lost_bytes = true;
            break;
        }
    }
    bool read = !session->error.status && input_check(lines.input, &session->error);
    input_close(lines.input);
    lines_free(&lines);
    return read;
}

static bool annotate(struct session *session) {
    VECTOR_EACH (path, &session->options.operands) {
        if (!annotate_file(session, *path))
            return false;
    }
    return session->options.operands.count || annotate_file(session, "-");
}

static int run(struct session *session) {
    if (!session->options.symbols.count) {
        error_set(&session->error, TRACEMILL_USAGE, "expected --symbols PATH");
        return EXIT_NOT_DONE;
    }
    if (session->symbols->library.stripped_count == session->options.symbols.count) {
        error_set(&session->error, TRACEMILL_FOREIGN, "no file of --symbols has functions");
        return EXIT_NOT_DONE;
    }
    bool resolved = session->options.annotate         ? annotate(session)
                    : session->options.operands.count ? resolve_operands(session)
                                                      : resolve_input(session);
    return resolved ? session_finish(session, EXIT_DONE) : EXIT_NOT_DONE;
}

const struct command resolve_command = {
    .name = "resolve",
    .operands = "--symbols PATH [ADDRESS... | --annotate [FILE...]]",
    .summary = "Name addresses",
    .details = "Prints address, function, offset and module, with tabs between them and ?? for\n"
               "what is unknown. --annotate names variables too. With no ADDRESS or FILE, it\n"
               "reads standard input.\n",
    .example = "tracemill resolve --symbols firmware.map 0x8d40",
    .groups = OPTIONS_SYMBOLS | OPTIONS_RESOLVE,
    .most_operands = SIZE_MAX,
    .run = run,
};
