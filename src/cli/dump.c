#include "cli/session.h"
#include "exporters/formats.h"

static int run(struct session *session) {
    return session_export(session, session->options.json ? &jsonl_sink : &listing_sink);
}

const struct command dump_command = {
    .name = "dump",
    .operands = "INPUT...",
    .summary = "Print every event, one a line",
    .details = "Repeats are expanded. A stack runs from the innermost frame to the outermost.\n",
    .example = "tracemill dump run.tmill --json --since 1.5 --until 2",
    .groups = OPTIONS_JSON | OPTIONS_FINDINGS | OPTIONS_INPUT | OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
