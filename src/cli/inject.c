#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/inject_summary.h"
#include "cli/live.h"
#include "inject/table.h"

enum { USUAL_RUNS = 100, MOST_JOBS = 256 };

struct progress {
    struct session *session;
    const struct inject_plan *plan;
    struct tally tally;
    uint64_t done;
    off_t table_bytes;
};

static const char *problem_with_options(const struct options *options) {
    if ((options->operands.count > 0) == (options->remote != NULL))
        return "expected either -- COMMAND, or --remote TARGET --exe FILE --until FUNCTION";
    if (!options->runs || !options->jobs || !options->timeout_ns)
        return "--runs, --jobs and --timeout must be above 0";
    if (options->jobs != UNKNOWN && options->jobs > MOST_JOBS)
        return "--jobs must be at most 256";
    if (options->remote && options->remote[0] != '|' && options->jobs != UNKNOWN &&
        options->jobs > 1)
        return "one server makes one run at a time; for --jobs, give --remote '| COMMAND'";
    if (options->at && (options->function ||
                        (options->site && strcmp(options->site, site_names[SITE_REGISTER]) != 0) ||
                        (options->model && strcmp(options->model, model_names[MODEL_BIT]) != 0)))
        return "--at is one exact fault, so it takes no --site, --model or --function";
    if (options->json && !strcmp(options->output, "-"))
        return "with --json, standard output is the summary's; give -o a file";
    return NULL;
}

/* The first is the default. Returns `count` for a name that is not among them. */
static unsigned choice_among(const char *name, const char *const *names, unsigned count) {
    unsigned choice = 0;
    while (name && choice < count && strcmp(name, names[choice]) != 0)
        choice++;
    return choice;
}

static const char *make_plan(struct session *session, struct inject_plan *plan,
                             struct buffer *scratch) {
    const struct options *options = &session->options;
    *plan = (struct inject_plan){
        .runs = options->runs != UNKNOWN ? options->runs
                : options->at            ? 1
                                         : USUAL_RUNS,
        .seed = options->seed != UNKNOWN ? options->seed : arc4random_uniform(INT32_MAX),
        .jobs = options->jobs != UNKNOWN ? options->jobs : 1,
        .site = choice_among(options->site, site_names, FAULT_SITES),
        .model = choice_among(options->model, model_names, FAULT_MODELS),
        .function = options->function,
        .check = options->check,
        .keep = options->keep,
        .timeout_ns = options->timeout_ns,
    };
    if (plan->site == FAULT_SITES)
        return "--site must be register, result or address";
    if (plan->model == FAULT_MODELS)
        return "--model must be bit, two-bits, random, zero, low16 or low8";
    const char *problem = plan_program(session, &plan->program, scratch);
    bool is_native = !needs_gdb(options) && native_can_run(&plan->program);
    plan->program.engine = is_native ? ENGINE_NATIVE : ENGINE_GDB;
    return problem;
}

/* Half a row, as a full disk leaves it, would trip up what reads the table. */
static bool write_rows(struct progress *progress) {
    struct output *output = &progress->session->output;
    tracemill_error *error = &progress->session->error;
    off_t size = (off_t)output->pending.size;
    if (output_flush(output, error)) {
        progress->table_bytes += size;
        return output_publish(output, error);
    }
    if (output->final_path && ftruncate(output->fd, progress->table_bytes))
        say("warning: the last row of %s is cut short", output->name);
    return false;
}

/* An older table stands until there is a row to replace it with. */
static bool take_trial(void *context, const struct trial *trial) {
    struct progress *progress = context;
    struct session *session = progress->session;
    const uint64_t *counts = progress->tally.all.counts;
    if (!progress->done++)
        fault_table_add_heading(&session->output.pending);
    fault_table_add_row(&session->output.pending, progress->plan, trial);
    tally_add(&progress->tally, progress->plan->model, trial);
    if (session_progress_is_due(session))
        say_progress("run %s of %s: %s masked, %s sdc, %s crash, %s hang",
                     say_number(progress->done).text, say_number(progress->plan->runs).text,
                     say_number(counts[OUTCOME_MASKED]).text, say_number(counts[OUTCOME_SDC]).text,
                     say_number(counts[OUTCOME_CRASH]).text, say_number(counts[OUTCOME_HANG]).text);
    return write_rows(progress);
}

static bool print_summary(struct progress *progress, const struct campaign *campaign) {
    struct session *session = progress->session;
    struct buffer text = {0};
    tally_sort(&progress->tally);
    if (session->options.json)
        summary_add_json(&text, campaign, &progress->tally);
    else
        summary_add_text(&text, campaign, &progress->tally);
    bool is_taken = !strcmp(session->options.output, "-");
    bool is_printed = memory_check(&session->error) &&
                      (write_fully(is_taken ? STDERR_FILENO : STDOUT_FILENO, buffer_span(&text)) ||
                       fail_system(&session->error, "the summary", "write"));
    buffer_free(&text);
    return is_printed;
}

static int inject(struct session *session, const struct inject_plan *plan) {
    struct progress progress = {session, .plan = plan};
    struct campaign campaign = {plan, &session->error, take_trial, .context = &progress};
    if (plan->keep && mkdir(plan->keep, 0777) && errno != EEXIST) {
        fail_system(&session->error, plan->keep, "create");
        return EXIT_NOT_DONE;
    }
    bool is_ready = campaign_prepare(&campaign);
    if (is_ready)
        campaign_run(&campaign);
    campaign_end(&campaign);
    say_progress_ended();
    if (!is_ready && campaign.was_interrupted)
        error_set(&session->error, TRACEMILL_IO, "stopped before the golden runs were over");
    else if (campaign.was_interrupted)
        say("stopped after %s of %s", say_number(progress.done).text,
            say_count(plan->runs, "run").text);
    if (!progress.done)
        fault_table_add_heading(&session->output.pending);
    bool is_done = (progress.done || !session->error.status) &&
                   print_summary(&progress, &campaign) && !session->error.status;
    tally_free(&progress.tally);
    return is_done ? session_finish(session, campaign.was_interrupted ? EXIT_DONE_BUT : EXIT_DONE)
                   : EXIT_NOT_DONE;
}

static int run(struct session *session) {
    const struct options *options = &session->options;
    struct inject_plan plan;
    struct buffer scratch = {0};
    const char *problem = problem_with_options(options);
    problem = problem ? problem : problem_with_remote(options);
    problem = problem ? problem : problem_with_output(options);
    problem = problem ? problem : make_plan(session, &plan, &scratch);
    if (problem)
        error_set(&session->error, TRACEMILL_USAGE, "%s", problem);
    int status = problem || !memory_check(&session->error) ? EXIT_NOT_DONE : inject(session, &plan);
    buffer_free(&scratch);
    return status;
}

const struct command inject_command = {
    .name = "inject",
    .operands = "-o TABLE.csv (-- COMMAND... | --remote TARGET --exe FILE --until FUNCTION)",
    .summary = "Run a program many times with a fault in a register",
    .details =
        "Compares each run with a golden run, which has no fault, and gives the rates of masked\n"
        "faults, silent data corruption (sdc), crashes and hangs. Ctrl-C ends it with a summary.\n"
        "A program with a fault can damage any file that it may write.\n",
    .example = "tracemill inject -o faults.csv --runs 1000 -- ./solver input.dat",
    .groups = OPTIONS_OUTPUT | OPTIONS_INJECT | OPTIONS_LIVE | OPTIONS_JSON | OPTIONS_SYMBOLS,
    .most_operands = SIZE_MAX,
    .run = run,
};
