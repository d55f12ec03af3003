#include "cli/convert_each.h"
#include "exporters/formats.h"

static int run(struct session *session) {
    if (session->options.each)
        return convert_each(session);
    const struct sink_format *format =
        sink_format_for(session->options.to, session->options.output, &session->error);
    if (!format && !session->options.to)
        session->advice = "--to names one";
    if (!format || (format->binary && !session_allow_binary(session)))
        return EXIT_NOT_DONE;
    return session_export(session, format);
}

const struct command convert_command = {
    .name = "convert",
    .operands = "INPUT... -o OUTPUT",
    .summary = "Write a trace in another format",
    .details =
        "Several inputs are merged, and separate streams of one capture are joined.\n"
        "With --each, OUTPUT is a folder, and gets a file for each input: .tmill, unless --to\n"
        "names another format.\n",
    .example = "tracemill convert PIProfiler_1.dat --symbols epoc32/ -o run.tmill",
    .groups = OPTIONS_OUTPUT | OPTIONS_TO | OPTIONS_FINDINGS | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER | OPTIONS_EACH,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
