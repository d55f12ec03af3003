#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/inject_plan.h"
#include "cli/inject_summary.h"
#include "inject/campaign.h"
#include "inject/digests.h"

struct progress {
    struct session *session;
    struct planned_campaign planned;
    struct campaign_facts facts;
    struct tally tally;
    run_list resumed; /* the runs that the table had already */
    uint64_t rows;
    off_t table_bytes;
};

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

static void compare_with_replayed(const struct fault_row *row, const struct fault_row *old) {
    if (!row->injection.is_in)
        say("warning: no fault went in, since the program took another way from the row's moment");
    else if (memcmp(row->injection.before.bytes, old->injection.before.bytes, WIDEST_REGISTER) != 0)
        say("note: the value that the fault changed was not the row's; a pointer into the stack "
            "moves with the size of the environment");
}

/* An older table stands until there is a row to replace it with. */
static bool take_trial(void *context, const struct trial *trial) {
    struct progress *progress = context;
    struct session *session = progress->session;
    const struct inject_plan *plan = &progress->planned.plan;
    const uint64_t *counts = progress->tally.all.counts;
    struct fault_row row = {trial->run,  trial->outcome,   plan->site,
                            plan->model, trial->injection, .facts = progress->facts};
    memcpy(row.ending, trial->behaviour.ending, ENDING_BYTES);
    if (plan->replayed)
        compare_with_replayed(&row, &progress->planned.replayed);
    fault_table_add_row(&session->output.pending, &row);
    tally_add(&progress->tally, &row);
    progress->rows++;
    if (session_progress_is_due(session))
        say_progress("run %s of %s: %s masked, %s sdc, %s crash, %s hang",
                     say_number(progress->rows).text, say_number(plan->runs).text,
                     say_number(counts[OUTCOME_MASKED]).text, say_number(counts[OUTCOME_SDC]).text,
                     say_number(counts[OUTCOME_CRASH]).text, say_number(counts[OUTCOME_HANG]).text);
    return write_rows(progress);
}

static bool refuse_to_resume(struct session *session, const char *difference) {
    return fail(&session->error, TRACEMILL_USAGE,
                "cannot resume %s, since %s; give what that campaign had, or choose a new table",
                session->options.output, difference);
}

static bool take_old_facts(struct progress *progress, const struct campaign_facts *old) {
    struct session *session = progress->session;
    struct inject_plan *plan = &progress->planned.plan;
    if (progress->rows)
        return !memcmp(&old->digests, &progress->facts.digests, sizeof old->digests) ||
               refuse_to_resume(session, "it has rows of several campaigns");
    if (session->options.seed != UNKNOWN && plan->seed != old->seed)
        return refuse_to_resume(session, "it has another seed");
    plan->seed = old->seed;
    progress->facts = *old;
    if (digest_of_command(&plan->program, plan->seed) != old->digests.command)
        return refuse_to_resume(session, "the command or its program differs");
    return digest_of_options(plan) == old->digests.options ||
           refuse_to_resume(session, "the options differ");
}

static int compare_runs(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The old rows go into the new table, which takes the old one's place with its first new row. */
static bool read_old_rows(struct progress *progress) {
    struct session *session = progress->session;
    struct table_reader reader = {session->options.output, .error = &session->error};
    struct stat status;
    if (stat(reader.path, &status))
        return errno == ENOENT || fail_system(&session->error, reader.path, "read");
    if (!S_ISREG(status.st_mode))
        return refuse_to_resume(session, "it is not a regular file");
    for (struct fault_row row;
         table_reader_next(&reader, &row) && take_old_facts(progress, &row.facts);) {
        buffer_add_span(&session->output.pending, reader.text);
        tally_add(&progress->tally, &row);
        VECTOR_PUSH(&progress->resumed, row.run);
        progress->rows++;
    }
    table_reader_close(&reader);
    VECTOR_SORT(&progress->resumed, compare_runs);
    return !session->error.status && memory_check(&session->error);
}

static enum coverage coverage_of(const struct inject_plan *plan, const struct draw *draw) {
    if (plan->program.fault.function)
        return COVERAGE_EXACT;
    if (draw->is_partial)
        return COVERAGE_PARTIAL;
    return draw->method == DRAW_BY_STEPS || draw->method == DRAW_BY_CALLS ? COVERAGE_COUNTED
                                                                          : COVERAGE_TIMED;
}

/* Rows that join or repeat those of a table are judged by its timeout. */
static bool settle_facts(struct progress *progress, struct golden *golden) {
    const struct inject_plan *plan = &progress->planned.plan;
    struct campaign_facts *facts = &progress->facts;
    uint32_t golden_digest = digest_of_golden(plan, golden);
    if (plan->replayed)
        *facts = progress->planned.replayed.facts;
    else if (!progress->rows)
        *facts = (struct campaign_facts){plan->seed,
                                         golden->behaviour.elapsed_ns,
                                         golden->timeout_ns,
                                         coverage_of(plan, &golden->draw),
                                         {digest_of_command(&plan->program, plan->seed),
                                          digest_of_options(plan), golden_digest}};
    else if (golden_digest != facts->digests.golden)
        return refuse_to_resume(progress->session, "the golden run now has another result");
    if (plan->timeout_ns == UNKNOWN) /* this machine may be slower, or busier */
        golden->timeout_ns = MAX(golden->timeout_ns, facts->timeout_ns);
    return true;
}

static bool print_summary(struct progress *progress, bool was_interrupted) {
    struct session *session = progress->session;
    const struct inject_plan *plan = &progress->planned.plan;
    enum coverage coverage = plan->replayed ? COVERAGE_EXACT : progress->facts.coverage;
    struct campaign_summary summary = {plan, &progress->facts, &progress->tally, was_interrupted,
                                       tally_is_clustered(&progress->tally, plan->site, coverage)};
    struct buffer text = {0};
    tally_sort(&progress->tally);
    (session->options.json ? summary_add_json : summary_add_text)(&text, &summary);
    bool is_taken = !strcmp(session->options.output, "-");
    bool is_printed = memory_check(&session->error) &&
                      (write_fully(is_taken ? STDERR_FILENO : STDOUT_FILENO, buffer_span(&text)) ||
                       fail_system(&session->error, "the summary", "write"));
    buffer_free(&text);
    return is_printed;
}

static int run_campaign(struct progress *progress) {
    struct session *session = progress->session;
    const struct inject_plan *plan = &progress->planned.plan;
    struct campaign campaign = {
        plan,     &session->error,    take_trial,
        progress, &progress->resumed, .replayed_run = progress->planned.replayed.run};
    bool is_ready = campaign_prepare(&campaign) && settle_facts(progress, &campaign.golden);
    if (is_ready)
        campaign_run(&campaign);
    campaign_end(&campaign);
    say_progress_ended();
    if (!is_ready && campaign.was_interrupted)
        error_set(&session->error, TRACEMILL_IO, "stopped before the golden runs were over");
    else if (campaign.was_interrupted)
        say("stopped after %s of %s; --resume goes on", say_number(progress->rows).text,
            say_count(plan->runs, "run").text);
    bool is_done = (progress->rows > progress->resumed.count || !session->error.status) &&
                   print_summary(progress, campaign.was_interrupted) && !session->error.status;
    return is_done ? session_finish(session, campaign.was_interrupted ? EXIT_DONE_BUT : EXIT_DONE)
                   : EXIT_NOT_DONE;
}

static int run(struct session *session) {
    struct progress progress = {.session = session};
    int status = EXIT_NOT_DONE;
    buffer_add_text(&session->output.pending, fault_table_heading);
    if (plan_campaign(session, &progress.planned) &&
        (!session->options.resume || read_old_rows(&progress))) {
        uint64_t runs = progress.planned.plan.runs;
        if (VECTOR_COUNT_UP_TO(&progress.resumed, runs) < runs)
            status = run_campaign(&progress);
        else if (print_summary(&progress, false))
            status = EXIT_DONE;
    }
    tally_free(&progress.tally);
    VECTOR_FREE(&progress.resumed);
    planned_campaign_free(&progress.planned);
    return status;
}

const struct command inject_command = {
    .name = "inject",
    .operands = "-o TABLE.csv (-- COMMAND... | --remote TARGET --exe FILE --until FUNCTION)",
    .summary = "Run a program many times with a fault in a register or in memory",
    .details =
        "Compares each run with a golden run, which has no fault, and gives the rates of masked\n"
        "faults, silent data corruption (sdc), crashes and hangs. Ctrl-C ends it with a summary.\n"
        "Each run is confined: what it writes is there for --check to read, and is then dropped.\n",
    .example = "tracemill inject -o faults.csv --runs 1000 -- ./solver input.dat",
    .groups = OPTIONS_OUTPUT | OPTIONS_INJECT | OPTIONS_LIVE | OPTIONS_JSON | OPTIONS_SYMBOLS,
    .most_operands = SIZE_MAX,
    .run = run,
};
