#include <inttypes.h>

#include "base/demangle.h"
#include "base/text.h"
#include "cli/session.h"
#include "symbols/elf.h"

struct lookup {
    struct session *session;
    struct resolver resolver;
    struct pool names;    /* by the address of the name in its table */
    struct arena printed; /* demangled and safe for a terminal */
    struct buffer scratch;
};

struct printed_name {
    const char *name;
    struct span text;
};

static void add_name(struct lookup *lookup, struct buffer *out, const char *name) {
    struct printed_name *known = POOL_ENTRY(&lookup->names, struct printed_name, name);
    if (known && !known->text.data) {
        size_t start = out->size;
        lookup->scratch.size = 0;
        demangle(&lookup->scratch, span_of(name));
        text_add_printable(out, buffer_span(&lookup->scratch));
        known->text = arena_keep(&lookup->printed, span_after(buffer_span(out), start));
    } else if (known) {
        buffer_add_span(out, known->text);
    }
}

/* A row for each frame, innermost first, as `addr2line -i` lists them. */
static void add_positions(struct lookup *lookup, struct buffer *out, struct location location) {
    struct source_positions positions =
        debug_info_find(location.table, location.link_address, &lookup->session->warnings);
    for (size_t i = 0; i < positions.count; i++) {
        const struct source_position *position = &positions.items[i];
        buffer_add_byte(out, '\t');
        add_name(lookup, out, position->function ? position->function : location.function->name);
        buffer_add_byte(out, '\t');
        text_add_printable(out, span_of(position->file ? position->file : "??"));
        buffer_printf(out, ":%" PRIu32 "\n", position->line);
    }
}

static void add_row(struct lookup *lookup, uint64_t address) {
    struct buffer *out = &lookup->session->output.pending;
    struct location location = resolver_find(&lookup->resolver, query_for(address), &ALL_TIME);
    buffer_printf(out, "0x%" PRIx64 "\t", address);
    if (location.function) {
        add_name(lookup, out, location.function->name);
        buffer_printf(out, "\t0x%" PRIx64 "\t", location.link_address - location.function->start);
    } else {
        buffer_add_text(out, "??\t??\t");
    }
    text_add_printable(out, span_of(location.table ? location.table->module : "??"));
    buffer_add_byte(out, '\n');
    if (lookup->session->options.lines && location.function)
        add_positions(lookup, out, location);
}

static bool parse_address(struct span word, uint64_t *address) {
    return span_to_address(word, address) || span_to_hex(word, address);
}

static bool resolve_operands(struct lookup *lookup) {
    struct session *session = lookup->session;
    VECTOR_EACH (operand, &session->options.operands) {
        uint64_t address = 0;
        if (!parse_address(span_of(*operand), &address))
            return fail(&session->error, TRACEMILL_USAGE, "expected a hex address, not '%s'",
                        *operand);
        add_row(lookup, address);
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

static bool resolve_input(struct lookup *lookup) {
    static const struct input_source source = {pull_after_flushing, leave_open};
    struct session *session = lookup->session;
    struct input *file = input_open("-", &session->error);
    struct lines lines = {.input = file ? input_new(file->name, &source, session, file) : NULL};
    if (!lines.input) {
        input_close(file);
        return file && fail_memory(&session->error);
    }
    for (struct span line; lines_next(&lines, &line);) {
        for (struct span word; (word = span_take_word(&line)).size;) {
            uint64_t address = 0;
            if (parse_address(word, &address)) {
                add_row(lookup, address);
                continue;
            }
            say("standard input: line %" PRIu64 ": expected a hex address, not '%.*s'",
                lines.number, SPAN_FORMAT(span_first(word, 80)));
            buffer_add_text(&session->output.pending, "??\t??\t??\t??\n");
            session->lost_bytes = true;
            break;
        }
    }
    bool read = input_check(lines.input, &session->error);
    input_close(lines.input);
    lines_free(&lines);
    return read;
}

static int run(struct session *session) {
    if (!session->options.symbols.count) {
        error_set(&session->error, TRACEMILL_USAGE, "expected --symbols PATH");
        return EXIT_NOT_DONE;
    }
    struct lookup lookup = {.session = session};
    library_enter(&session->symbols, &session->warnings);
    resolver_open(&lookup.resolver, &session->symbols, false);
    resolver_settle(&lookup.resolver);
    if (!lookup.resolver.loose.count && !pool_count(&session->symbols.rom.segments))
        say("warning: nothing says where these symbols' code is; name one file, with @ADDRESS if "
            "it was moved");
    bool resolved =
        session->options.operands.count ? resolve_operands(&lookup) : resolve_input(&lookup);
    library_leave(&session->symbols);
    resolver_free(&lookup.resolver);
    pool_free(&lookup.names);
    arena_free(&lookup.printed);
    buffer_free(&lookup.scratch);
    return resolved ? session_finish(session, EXIT_DONE) : EXIT_NOT_DONE;
}

const struct command resolve_command = {
    .name = "resolve",
    .operands = "--symbols PATH [ADDRESS...]",
    .summary = "Name addresses",
    .details = "Prints address, function, offset and module, with tabs between them and ?? for\n"
               "what is unknown. With no ADDRESS, they are read from standard input.\n",
    .example = "tracemill resolve --symbols firmware.map 0x8d40",
    .groups = OPTIONS_SYMBOLS | OPTIONS_RESOLVE,
    .most_operands = SIZE_MAX,
    .run = run,
};
