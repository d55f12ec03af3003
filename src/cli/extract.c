#include "cli/session.h"

static int run(struct session *session) {
    const char *name = session->options.operands.items[1];
    session->options.trace.counts_only = true;
    if (!session_allow_binary(session) || !session_open_trace(session, 0, 1))
        return EXIT_NOT_DONE;
    bool found = false;
    for (const struct batch *batch; (batch = trace_read(session->trace, &session->error));) {
        VECTOR_EACH (piece, &batch->attachments) {
            if (!span_is(piece->name, name))
                continue;
            found = true;
            buffer_add_span(&session->output.pending, piece->bytes);
        }
        if (!output_drain(&session->output, &session->error))
            break;
    }
    if (!session_close_trace(session))
        return EXIT_NOT_DONE;
    if (found)
        return session_finish(session, EXIT_DONE);
    error_set(&session->error, TRACEMILL_FOREIGN,
              "%s: has no attachment called '%s'; `tracemill info` lists them", session->input,
              name);
    return EXIT_NOT_DONE;
}

const struct command extract_command = {
    .name = "extract",
    .operands = "INPUT NAME -o OUTPUT",
    .summary = "Write out an attachment: a stream that is kept but not decoded",
    .details = "`tracemill info` lists a trace's attachments.\n",
    .example = "tracemill extract run.tmill power -o power.dat",
    .groups = OPTIONS_OUTPUT | OPTIONS_INPUT | OPTIONS_SYMBOLS,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
