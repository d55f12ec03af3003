#include "record/record.h"

#include <ctype.h>
#include <unistd.h>

#include "cli/session.h"
#include "exporters/formats.h"

enum { USUAL_HZ = 100, FASTEST_HZ = 10000, LONGEST_TARGET = 900 };

static const char *problem_with(const struct options *options) {
    const uint64_t billion = NS_PER_SECOND;
    if ((options->operands.count > 0) + (options->pid != UNKNOWN) + (options->remote != NULL) != 1)
        return "expected one of: -- COMMAND, --pid PID, or --remote TARGET --exe FILE";
    if (options->exe && !options->remote)
        return "--exe goes with --remote";
    for (const char *c = options->remote; c && *c; c++)
        if (iscntrl((uint8_t)*c) || c - options->remote > LONGEST_TARGET)
            return "--remote must be one short line";
    if (!options->pid)
        return "--pid must be above 0";
    if (options->rate != UNKNOWN &&
        (options->rate < billion / 1000 || options->rate > FASTEST_HZ * billion))
        return "--rate must be from 0.001 to 10000";
    if (!options->duration_ns || !options->steps)
        return "--duration and --steps must be above 0";
    if (options->steps != UNKNOWN && !options->breaks.count)
        return "--steps needs --break FUNCTION, where to start";
    if (options->operands.count && !strcmp(options->output, "-"))
        return "standard output is the command's; give -o a file";
    return NULL;
}

static void say_result(const struct record_plan *plan, const struct record_result *result) {
    struct phrase paused =
        say_share(MIN(result->paused_ns, result->elapsed_ns), result->elapsed_ns);
    struct phrase elapsed = say_duration(result->elapsed_ns);
    if (result->lost_gdb)
        say("GDB ended or stopped answering; the trace holds what came before");
    if (plan->function_count)
        say("recorded %s in %s; the program was paused %s of the time",
            plan->steps ? say_count(result->steps, "step").text
                        : say_count(result->calls, "call").text,
            elapsed.text, paused.text);
    else
        say("took %s of %s asked for (%s) in %s, %s in all; the program was paused %s of the time, "
            "%s a sample",
            say_number(result->ticks_taken).text, say_count(result->ticks_asked, "sample").text,
            say_share(result->ticks_taken, result->ticks_asked).text, elapsed.text,
            say_count(result->samples, "stack").text, paused.text,
            say_duration(result->paused_ns / MAX(result->ticks_taken, 1)).text);
}

static void relay(struct span text) {
    write_fully(STDERR_FILENO, text);
}

static int run(struct session *session) {
    struct options *options = &session->options;
    const char *problem = problem_with(options);
    const char *program = options->operands.count ? options->operands.items[0] : options->exe;
    if (!problem && program && output_is_input(options->output, program))
        problem = "the output is the program itself; choose another";
    if (problem) {
        error_set(&session->error, TRACEMILL_USAGE, "%s", problem);
        return EXIT_NOT_DONE;
    }
    tracemill_error ignored;
    const struct sink_format *format = sink_format_for(NULL, options->output, &ignored);
    struct sink sink = {.output = &session->output,
                        .error = &session->error,
                        .title = program ? span_base_name(span_of(program)).data : "recording"};
    bool has_command = options->operands.count;
    VECTOR_PUSH(&options->operands, NULL);
    struct record_plan plan = {
        .gdb = options->gdb ? options->gdb : "gdb",
        .command = has_command ? options->operands.items : NULL,
        .pid = options->pid == UNKNOWN ? 0 : (int)options->pid,
        .remote = options->remote,
        .exe = options->exe,
        .period_ns = options->rate == UNKNOWN ? NS_PER_SECOND / USUAL_HZ
                                              : NS_PER_SECOND * NS_PER_SECOND / options->rate,
        .duration_ns = options->duration_ns,
        .functions = options->breaks.items,
        .function_count = options->breaks.count,
        .steps = options->steps == UNKNOWN ? 0 : options->steps,
        .format = format ? format : sink_formats[0],
        .sink = sink,
        .say = say,
        .relay = relay,
    };
    struct record_result result = {0};
    if (!memory_check(&session->error) || !session_allow_binary(session) ||
        !record(&plan, &result, &session->error))
        return EXIT_NOT_DONE;
    say_result(&plan, &result);
    return result.exit_status ? result.exit_status : result.lost_gdb ? EXIT_DONE_BUT : EXIT_DONE;
}

const struct command record_command = {
    .name = "record",
    .operands = "-o OUTPUT (-- COMMAND... | --pid PID | --remote TARGET --exe FILE)",
    .summary = "Make a trace of a live program through GDB",
    .details = "Samples every thread by wall-clock time, so waiting shows as well as computing.\n"
               "Ctrl-C ends the recording. The exit status is that of a command that it started.\n",
    .example = "tracemill record -o run.tmill -- ./server --port 8080",
    .groups = OPTIONS_OUTPUT | OPTIONS_RECORD,
    .most_operands = SIZE_MAX,
    .run = run,
};
