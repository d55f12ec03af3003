#include "cli/inject_plan.h"

#include <inttypes.h>

#include "cli/live.h"
#include "inject/digests.h"

enum { USUAL_RUNS = 100, MOST_JOBS = 256 };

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
    const char *site = site_names[options->variable ? SITE_MEMORY : SITE_REGISTER];
    bool has_other_site = options->site && strcmp(options->site, site) != 0;
    if (options->variable && has_other_site)
        return "--variable goes with --site memory";
    if (options->at && (options->function || has_other_site ||
                        (options->model && strcmp(options->model, model_names[MODEL_BIT]) != 0)))
        return "--at is one exact fault, so it takes no --site, --model or --function";
    if (options->json && !strcmp(options->output, "-"))
        return "with --json, standard output is the summary's; give -o a file";
    return NULL;
}

static const char *problem_with_mode(const struct options *options) {
    if (options->resume && options->replay)
        return "--resume and --replay do not go together";
    if (options->resume && !strcmp(options->output, "-"))
        return "--resume needs the table's file after -o";
    if (options->remote && options->remote[0] != '|' && !options->unconfined)
        return "a server that inject has not started cannot be confined; give --remote '| "
               "COMMAND', "
               "or --unconfined if its program can do no harm";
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
        .site =
            options->variable ? SITE_MEMORY : choice_among(options->site, site_names, FAULT_SITES),
        .model = choice_among(options->model, model_names, FAULT_MODELS),
        .function = options->function,
        .variable = options->variable,
        .is_confined = !options->unconfined,
        .check = options->check,
        .keep = options->keep,
        .timeout_ns = options->timeout_ns,
    };
    if (plan->site == FAULT_SITES)
        return "--site must be register, result, address or memory";
    if (plan->model == FAULT_MODELS)
        return "--model must be bit, two-bits, random, zero, low16 or low8";
    const char *problem = plan_program(session, &plan->program, scratch);
    bool is_native = !needs_gdb(options) && native_can_run(&plan->program);
    plan->program.engine = is_native ? ENGINE_NATIVE : ENGINE_GDB;
    return problem;
}

static bool find_row(struct session *session, const char *path, uint64_t run,
                     struct fault_row *row) {
    struct table_reader reader = {path, .error = &session->error};
    bool is_found = false;
    while (!is_found && table_reader_next(&reader, row))
        is_found = row->run == run;
    table_reader_close(&reader);
    if (session->error.status)
        return false;
    if (!is_found)
        return fail(&session->error, TRACEMILL_USAGE, "%s has no run %" PRIu64, path, run);
    return row->injection.is_in ||
           fail(&session->error, TRACEMILL_USAGE, "run %" PRIu64 " of %s had no fault", run, path);
}

bool plan_replay(struct session *session, struct planned_campaign *planned) {
    const struct options *options = &session->options;
    struct inject_plan *plan = &planned->plan;
    const struct fault_row *row = &planned->replayed;
    struct span path;
    struct span number;
    uint64_t run = 0;
    if (!span_split_last(span_of(options->replay), ":", &path, &number) || !path.size ||
        !span_to_decimal(number, &run))
        return fail(&session->error, TRACEMILL_USAGE,
                    "--replay needs TABLE:RUN, as in faults.csv:7");
    buffer_set(&planned->table, path);
    const char *table = buffer_text(&planned->table);
    if (output_is_input(options->output, table))
        return fail(&session->error, TRACEMILL_USAGE,
                    "the output is the table that --replay reads; choose a new name");
    if (!find_row(session, table, run, &planned->replayed))
        return false;
    if (digest_of_command(&plan->program, row->facts.seed) != row->facts.digests.command)
        say("warning: %s is of another command, or of another build of the program", table);
    plan->replayed = &row->injection;
    plan->program.fault = (struct exact_fault){0};
    plan->runs = plan->jobs = 1;
    plan->seed = row->facts.seed;
    plan->site = row->site;
    plan->model = row->model;
    return true;
}

bool plan_campaign(struct session *session, struct planned_campaign *planned) {
    const struct options *options = &session->options;
    const char *problem = problem_with_options(options);
    problem = problem ? problem : problem_with_remote(options);
    problem = problem ? problem : problem_with_output(options);
    problem = problem ? problem : problem_with_mode(options);
    problem = problem ? problem : make_plan(session, &planned->plan, &planned->place);
    if (problem)
        return fail(&session->error, TRACEMILL_USAGE, "%s", problem);
    return (!options->replay || plan_replay(session, planned)) && memory_check(&session->error);
}

void planned_campaign_free(struct planned_campaign *planned) {
    buffer_free(&planned->place);
    buffer_free(&planned->table);
}
