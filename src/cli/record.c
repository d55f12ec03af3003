#include "record/record.h"

#include <unistd.h>

#include "cli/live.h"
#include "cli/record_fault.h"
#include "exporters/formats.h"
#include "live/process.h"

enum { USUAL_HZ = 100, FASTEST_HZ = 10000 };

static const char *problem_with_target(const struct options *options) {
    if ((options->operands.count > 0) + (options->pids.count > 0) + (options->remote != NULL) != 1)
        return "expected one of: -- COMMAND, --pid PID, or --remote TARGET --exe FILE";
    if (options->operands.count && !strcmp(options->output, "-"))
        return "standard output is the command's; give -o a file";
    bool is_native =
        span_is_any(span_of(options->engine), (const char *[]){"native", "ptrace", NULL});
    if (options->engine && !is_native && !span_is(span_of(options->engine), "gdb"))
        return "--engine must be native, ptrace or gdb";
    return is_native && needs_gdb(options)
               ? "--gdb, --gdb-command, --remote and --break need the GDB engine"
               : NULL;
}

static const char *problem_with_amounts(const struct options *options) {
    const uint64_t billion = NS_PER_SECOND;
    if (options->rate != UNKNOWN &&
        (options->rate < billion / 1000 || options->rate > FASTEST_HZ * billion))
        return "--rate must be from 0.001 to 10000";
    if (!options->duration_ns || !options->steps || !options->count)
        return "--duration, --count and --steps must be above 0";
    if (options->steps != UNKNOWN && !options->breaks.count && !options->replay)
        return "--steps needs --break FUNCTION or --replay TABLE:RUN, where to start";
    if ((options->at || options->until || options->replay) && options->steps == UNKNOWN)
        return "--at, --replay and --until go with --steps";
    if (options->replay ? options->at || options->pids.count : options->golden)
        return "--golden goes with --replay, and that takes no --at or --pid";
    if (options->count != UNKNOWN && (!options->breaks.count || options->steps != UNKNOWN))
        return "--count goes with --break, and without --steps";
    return options->pc_only && options->breaks.count ? "--pc-only is for samples, not for --break"
                                                     : NULL;
}

static const char *read_pids(const struct options *options, pid_list *pids) {
    VECTOR_EACH (word, &options->pids) {
        uint64_t pid = 0;
        if (!span_to_decimal(span_of(*word), &pid) || !pid || pid > INT32_MAX)
            return "--pid needs a whole number above 0";
        VECTOR_PUSH(pids, (pid_t)pid);
    }
    return NULL;
}

static void say_samples(const struct record_plan *plan, const struct record_result *result,
                        const char *paused) {
    struct buffer rest = {0};
    if (result->missing)
        buffer_printf(&rest, ", %s missing", say_number(result->missing).text);
    if (result->engine == ENGINE_NATIVE && !plan->stops_threads)
        buffer_add_text(&rest, "; the program was never paused");
    else
        buffer_printf(&rest, "; %s paused %s of the time, %s a sample",
                      plan->stops_threads ? "running threads were" : "the program was", paused,
                      say_duration(result->paused_ns / MAX(result->ticks_taken, 1)).text);
    say("took %s of %s asked for (%s) in %s, %s in all%s", say_number(result->ticks_taken).text,
        say_count(result->ticks_asked, "sample").text,
        say_share(result->ticks_taken, result->ticks_asked).text,
        say_duration(result->elapsed_ns).text, say_count(result->samples, "stack").text,
        buffer_text(&rest));
    buffer_free(&rest);
}

static void say_result(const struct record_plan *plan, const struct record_result *result) {
    struct phrase paused =
        say_share(MIN(result->paused_ns, result->elapsed_ns), result->elapsed_ns);
    if (plan->functions.count || plan->steps)
        say("recorded %s in %s; the program was paused %s of the time",
            plan->steps ? say_count(result->steps, "step").text
                        : say_count(result->calls, "call").text,
            say_duration(result->elapsed_ns).text, paused.text);
    else
        say_samples(plan, result, paused.text);
}

static void relay(struct span text) {
    write_fully(STDERR_FILENO, text);
}

static enum engine engine_for(const struct options *options) {
    if (needs_gdb(options) || span_is(span_of(options->engine), "gdb"))
        return ENGINE_GDB;
    return options->engine ? ENGINE_NATIVE : ENGINE_ANY;
}

static struct record_plan plan_for(struct session *session, const pid_list *pids) {
    struct options *options = &session->options;
    tracemill_error ignored;
    const struct sink_format *format = sink_format_for(NULL, options->output, &ignored);
    const char *program = options->operands.count ? options->operands.items[0] : options->exe;
    return (struct record_plan){
        .program = {.pids = pids->items,
                    .pid_count = pids->count,
                    .engine = engine_for(options),
                    .relay = relay},
        .follows_children = !options->no_children,
        .stops_threads = span_is(span_of(options->engine), "ptrace"),
        .stores_arguments = options->arguments,
        .period_ns = options->rate == UNKNOWN ? NS_PER_SECOND / USUAL_HZ
                                              : NS_PER_SECOND * NS_PER_SECOND / options->rate,
        .may_slow_down = options->rate == UNKNOWN,
        .pc_only = options->pc_only,
        .duration_ns = options->duration_ns,
        .functions = {options->breaks.items, options->breaks.count},
        .most_calls = options->count,
        .steps = options->steps == UNKNOWN ? 0 : options->steps,
        .format = format ? format : sink_formats[0],
        .sink = {.output = &session->output,
                 .error = &session->error,
                 .title = program ? span_base_name(span_of(program)).data : "recording"},
    };
}

static int record_as_asked(struct session *session, const struct record_plan *plan) {
    struct record_result result = {0};
    if (!memory_check(&session->error) || !session_allow_binary(session) ||
        !record(plan, &result, &session->error))
        return EXIT_NOT_DONE;
    say_result(plan, &result);
    return result.exit_status     ? result.exit_status
           : result.was_cut_short ? EXIT_DONE_BUT
                                  : EXIT_DONE;
}

static int run(struct session *session) {
    const struct options *options = &session->options;
    pid_list pids = {0};
    const char *problem = problem_with_target(options);
    problem = problem ? problem : problem_with_remote(options);
    problem = problem ? problem : problem_with_amounts(options);
    problem = problem ? problem : read_pids(options, &pids);
    problem = problem ? problem : problem_with_output(options);
    struct record_plan plan = problem ? (struct record_plan){0} : plan_for(session, &pids);
    struct buffer scratch = {0};
    problem = problem ? problem : plan_program(session, &plan.program, &scratch);
    if (problem)
        error_set(&session->error, TRACEMILL_USAGE, "%s", problem);
    int status = problem ? EXIT_NOT_DONE
                 : options->at || options->replay
                     ? record_with_fault(session, &plan, record_as_asked)
                     : record_as_asked(session, &plan);
    buffer_free(&scratch);
    VECTOR_FREE(&pids);
    return status;
}

const struct command record_command = {
    .name = "record",
    .operands = "-o OUTPUT (-- COMMAND... | --pid PID | --remote TARGET --exe FILE)",
    .summary = "Make a trace of a live program",
    .details =
        "Samples every thread of it and its children by wall-clock time, so waiting shows as\n"
        "well as computing. Remote targets, calls and steps are recorded through GDB.\n"
        "Ctrl-C ends the recording. The exit status is that of a command that it started.\n",
    .example = "tracemill record -o run.tmill --rate 1000 -- ./server --port 8080",
    .groups = OPTIONS_OUTPUT | OPTIONS_RECORD | OPTIONS_LIVE | OPTIONS_SYMBOLS,
    .most_operands = SIZE_MAX,
    .run = run,
};
