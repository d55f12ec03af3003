#include "cli/session.h"

struct extraction {
    struct session *session;
    const char *name;
    struct buffer input_name; /* of the input being read */
    uint64_t input, found_in; /* or UNKNOWN */
};

static bool is_wanted_input(const struct extraction *extraction) {
    struct span wanted = span_of(extraction->session->options.input);
    struct span name = buffer_span(&extraction->input_name);
    uint64_t number = 0;
    return !wanted.size || span_equal(wanted, name) || span_equal(wanted, span_base_name(name)) ||
           (span_to_decimal(wanted, &number) && number == extraction->input + 1);
}

static bool take_batch(struct extraction *extraction, const struct batch *batch) {
    struct session *session = extraction->session;
    struct span name = span_of("");
    if (batch_find_note(batch, NOTE_NAME, &name) || batch->input != extraction->input)
        buffer_set(&extraction->input_name, name);
    extraction->input = batch->input;
    VECTOR_EACH (piece, &batch->attachments) {
        if (!span_is(piece->name, extraction->name) || !is_wanted_input(extraction))
            continue;
        if (extraction->found_in != UNKNOWN && extraction->found_in != batch->input)
            return fail(&session->error, TRACEMILL_USAGE,
                        "%s: several of its inputs have an attachment called '%s'; choose one with "
                        "--input, as `tracemill info` numbers them",
                        session->input, extraction->name);
        extraction->found_in = batch->input;
        buffer_add_span(&session->output.pending, piece->bytes);
    }
    return output_drain(&session->output, &session->error);
}

static int run(struct session *session) {
    struct extraction extraction = {
        .session = session, .name = session->options.operands.items[1], .found_in = UNKNOWN};
    session->options.trace.counts_only = true;
    if (!session_allow_binary(session) ||
        !session_open_trace(session, session->options.operands.items, 1))
        return EXIT_NOT_DONE;
    for (const struct batch *batch;
         (batch = trace_read(session->trace, &session->error)) && take_batch(&extraction, batch);)
        continue;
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
