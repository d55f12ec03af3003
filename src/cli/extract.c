#include "cli/session.h"

struct extraction {
    struct session *session;
    const char *name;
    struct buffer input_name; /* of the input being read */
    uint64_t input, found_in; /* or UNKNOWN */
    bool is_ambiguous;
};

static bool is_wanted_input(const struct extraction *extraction) {
    struct span wanted = span_of(extraction->session->options.input);
    struct span name = buffer_span(&extraction->input_name);
    uint64_t number = 0;
    return !wanted.size || span_equal(wanted, name) || span_equal(wanted, span_base_name(name)) ||
           (span_to_decimal(wanted, &number) && number == extraction->input + 1);
}

static void take_attachment(const tracemill_attachment *piece, void *context) {
    struct extraction *extraction = context;
    struct session *session = extraction->session;
    struct span bytes = {piece->bytes, piece->size};
    bool is_name = piece->is_note && !strcmp(piece->name, NOTE_NAME);
    if (is_name || piece->input != extraction->input)
        buffer_set(&extraction->input_name, is_name ? bytes : span_of(""));
    extraction->input = piece->input;
    if (piece->is_note || strcmp(piece->name, extraction->name) != 0 ||
        !is_wanted_input(extraction))
        return;
    extraction->is_ambiguous |=
        extraction->found_in != UNKNOWN && extraction->found_in != piece->input;
    extraction->found_in = piece->input;
    if (extraction->is_ambiguous)
        return;
    buffer_add_span(&session->output.pending, bytes);
    output_drain(&session->output, &(tracemill_error){0}); /* the commit tells of a failure */
}

static int run(struct session *session) {
    struct extraction extraction = {
        .session = session, .name = session->options.operands.items[1], .found_in = UNKNOWN};
    if (!session_allow_binary(session) ||
        !session_open_trace(session, session->options.operands.items, 1))
        return EXIT_NOT_DONE;
    tracemill_on_attachment(session->trace, take_attachment, &extraction);
    if (tracemill_scan(session->trace, &session->error) && extraction.is_ambiguous)
        error_set(&session->error, TRACEMILL_USAGE,
                  "%s: several of its inputs have an attachment called '%s'; choose one with "
                  "--input, as `tracemill info` numbers them",
                  session->input, extraction.name);
    buffer_free(&extraction.input_name);
    if (!session_close_trace(session))
        return EXIT_NOT_DONE;
    if (extraction.found_in != UNKNOWN)
        return session_finish(session, EXIT_DONE);
    error_set(&session->error, TRACEMILL_FOREIGN,
              "%s: has no attachment called '%s'%s; `tracemill info` lists them", session->input,
              extraction.name, session->options.input ? " in that input" : "");
    return EXIT_NOT_DONE;
}

const struct command extract_command = {
    .name = "extract",
    .operands = "INPUT NAME -o OUTPUT",
    .summary = "Write out an attachment: a stream that is kept but not decoded",
    .details = "`tracemill info` lists a trace's attachments.\n",
    .example = "tracemill extract run.tmill power -o power.dat",
    .groups = OPTIONS_OUTPUT | OPTIONS_EXTRACT | OPTIONS_INPUT | OPTIONS_SYMBOLS,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
