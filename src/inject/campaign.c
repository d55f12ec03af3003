#include "inject/campaign.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "io/output.h"
#include "live/signals.h"

enum { TIMEOUT_FACTOR = 5, SILENT_INPUT_MS = 200, INPUT_PIECE = 64 * KIB };

static void prepare_job(void *context, size_t number) {
    const struct bench *bench = context;
    char text[32];
    struct rlimit cores;
    if (!getrlimit(RLIMIT_CORE, &cores)) /* a campaign may crash a program thousands of times */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max});
    snprintf(text, sizeof text, "%zu", number);
    if (bench->plan->check)
        setenv("TRACEMILL_JOB", text, true);
}

static void work(void *bench, const void *order, void *trial) {
    trial_run(bench, order, trial);
}

static bool submit(struct campaign *campaign, struct order order) {
    return workers_submit(&campaign->jobs, order.run, &order) ||
           fail_system(campaign->error, "a job", "start");
}

/* Waits for a run, or else for `input` unless that is -1. False once the user asks us to stop. */
static bool await_event(struct campaign *campaign, int input, struct trial *trial,
                        struct worker_event *event) {
    const int fds[] = {campaign->signal_fd, input};
    if (!workers_wait(&campaign->jobs, fds, COUNT_OF(fds), trial, event))
        return fail_memory(campaign->error);
    campaign->was_interrupted = event->type == WORKERS_WOKEN && event->fd != input;
    return !campaign->was_interrupted;
}

static bool await_trial(struct campaign *campaign, struct trial *trial) {
    struct worker_event event;
    if (!await_event(campaign, -1, trial, &event))
        return false;
    if (event.type == WORKER_DIED)
        return fail(campaign->error, TRACEMILL_IO, "a job was killed, perhaps for want of memory");
    if (trial->error.status)
        *campaign->error = trial->error;
    return !trial->error.status;
}

static bool run_alone(struct campaign *campaign, enum purpose purpose, struct trial *trial) {
    return submit(campaign, (struct order){purpose, .golden = campaign->golden}) &&
           await_trial(campaign, trial);
}

static bool copy_input(struct campaign *campaign) {
    char piece[INPUT_PIECE];
    for (struct worker_event event; await_event(campaign, STDIN_FILENO, NULL, &event);) {
        ssize_t size = read(STDIN_FILENO, piece, sizeof piece);
        if (!size)
            return true;
        if (size < 0 || !write_fully(campaign->bench.input, (struct span){piece, (size_t)size}))
            return fail_system(campaign->error, "standard input", "copy");
    }
    return false;
}

/*
 * Scripts often pass on a pipe that nobody will write to or close. If ours is silent, the program
 * is tried with one that is silent too, and needs no input if it ends all the same.
 */
static bool take_input(struct campaign *campaign) {
    struct stat status;
    struct trial trial;
    struct worker_event event;
    if (campaign->plan->program.remote || fstat(STDIN_FILENO, &status) || S_ISCHR(status.st_mode))
        return true;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, SILENT_INPUT_MS))
        return copy_input(campaign);
    bool has_event =
        submit(campaign, (struct order){RUN_WITHOUT_INPUT, .golden.timeout_ns = UNKNOWN}) &&
        await_event(campaign, STDIN_FILENO, &trial, &event);
    workers_end(&campaign->jobs);
    return has_event && (event.type != WORKERS_WOKEN || copy_input(campaign));
}

static bool run_golden(struct campaign *campaign, enum purpose purpose, struct trial *trial) {
    const char *until = campaign->plan->program.until;
    if (!run_alone(campaign, purpose, trial))
        return false;
    const char *ending = trial->behaviour.ending;
    if (trial->outcome == OUTCOME_HANG)
        return fail(campaign->error, TRACEMILL_IO, "the golden run did not end within %s",
                    say_duration(campaign->golden.timeout_ns).text);
    if (!span_starts(span_of(ending), until ? "reached " : "exit "))
        return fail(campaign->error, TRACEMILL_IO,
                    "the golden run, which has no fault, ended with %s%s%s", ending,
                    until ? " before it came to " : "", until ? until : "");
    return trial->outcome == OUTCOME_MASKED ||
           fail(campaign->error, TRACEMILL_IO,
                "--check fails on the golden run; it must exit with 0 for a right result");
}

static bool compare_goldens(struct campaign *campaign, const struct behaviour *second) {
    const struct behaviour *first = &campaign->golden.behaviour;
    if (strcmp(first->ending, second->ending) != 0)
        return fail(campaign->error, TRACEMILL_IO,
                    "two golden runs differ: one ended with %s, and one with %s; --check can judge "
                    "an output that varies, but not an ending",
                    first->ending, second->ending);
    if (campaign->plan->check)
        return true;
    if (!digests_are_equal(first->outputs[OUTPUT], second->outputs[OUTPUT]))
        return fail(campaign->error, TRACEMILL_IO,
                    "two golden runs differ in their output, so bytes cannot show a fault; give "
                    "--check COMMAND to judge each run");
    campaign->golden.errors_vary =
        !digests_are_equal(first->outputs[ERRORS], second->outputs[ERRORS]);
    if (campaign->golden.errors_vary)
        campaign->plan->program.say("warning: two golden runs differ on standard error, so that is "
                                    "not compared; --check can judge it");
    else if (!first->outputs[OUTPUT].size && !first->outputs[ERRORS].size)
        campaign->plan->program.say("warning: the golden run has no output, so corruption cannot "
                                    "show; --check can judge results in files");
    return true;
}

static bool survey(struct campaign *campaign) {
    const char *function = campaign->plan->function;
    struct moments *moments = &campaign->golden.moments;
    for (struct trial trial; !moments->is_settled; *moments = trial.moments)
        if (!run_alone(campaign, RUN_SURVEY, &trial))
            return false;
    if (function && !moments->knows_function)
        return fail_for_function(campaign->error, function);
    if (function && !moments->samples && !moments->calls)
        campaign->plan->program.say("warning: the golden run never calls %s", function);
    return true;
}

bool campaign_prepare(struct campaign *campaign) {
    const struct inject_plan *plan = campaign->plan;
    struct golden *golden = &campaign->golden;
    struct trial trial;
    campaign->signal_fd = signals_catch_requests();
    campaign->bench = (struct bench){plan, .input = nameless_file(campaign->error),
                                     .golden_output = nameless_file(campaign->error)};
    campaign->jobs = (struct worker_pool){.kind = WORKER_SUPERVISED,
                                          .limit = (size_t)plan->jobs,
                                          .request_size = sizeof(struct order),
                                          .reply_size = sizeof(struct trial),
                                          .prepare = prepare_job,
                                          .work = work,
                                          .context = &campaign->bench};
    golden->timeout_ns = plan->timeout_ns;
    if (campaign->error->status || !take_input(campaign) ||
        !run_golden(campaign, RUN_FIRST_GOLDEN, &trial))
        return false;
    golden->behaviour = trial.behaviour;
    if (!run_golden(campaign, RUN_SECOND_GOLDEN, &trial) ||
        !compare_goldens(campaign, &trial.behaviour))
        return false;
    uint64_t elapsed_ns = MAX(golden->behaviour.elapsed_ns, trial.behaviour.elapsed_ns);
    golden->behaviour.elapsed_ns = elapsed_ns;
    golden->behaviour.spent_ns = trial.behaviour.spent_ns;
    golden->moments = trial.moments;
    if (plan->timeout_ns == UNKNOWN)
        golden->timeout_ns = MAX(TIMEOUT_FACTOR * elapsed_ns, elapsed_ns + NS_PER_SECOND);
    return plan->program.fault.function || survey(campaign);
}

/* A fault that damages the program's files spoils every run after it, and so the last. */
static bool look_for_damage(struct campaign *campaign, struct trial *last) {
    if (campaign->plan->runs == 1 || last->outcome == OUTCOME_MASKED)
        return true;
    if (!run_alone(campaign, RUN_AFTERWARDS, last))
        return false;
    if (last->outcome != OUTCOME_MASKED)
        campaign->plan->program.say(
            "warning: a run without a fault now differs from the golden run, so the rates are "
            "not to be trusted; a fault may have damaged the program's files");
    return true;
}

bool campaign_run(struct campaign *campaign) {
    const struct inject_plan *plan = campaign->plan;
    struct trial trial = {0};
    for (uint64_t ordered = 0, done = 0; done < plan->runs; done++) {
        while (ordered < plan->runs && workers_have_room(&campaign->jobs))
            if (!submit(campaign, (struct order){RUN_WITH_FAULT, ++ordered, campaign->golden}))
                return false;
        if (!await_trial(campaign, &trial) || !campaign->take(campaign->context, &trial))
            return false;
    }
    return look_for_damage(campaign, &trial);
}

void campaign_end(struct campaign *campaign) {
    workers_end(&campaign->jobs);
    close(campaign->bench.input);
    close(campaign->bench.golden_output);
    close(campaign->signal_fd);
}
