#include "inject/campaign.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "live/signals.h"

enum { TIMEOUT_FACTOR = 5, SILENT_INPUT_MS = 200, INPUT_PIECE = 64 * KIB };

/* Returns which of the descriptors can be read, or -1 once the user asks us to stop. */
static int await_any(struct campaign *campaign, struct pollfd *fds, size_t count) {
    fds[count] = (struct pollfd){campaign->signal_fd, POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(fds, count + 1, -1));
    for (size_t i = 0; i < count && !fds[count].revents; i++)
        if (fds[i].revents)
            return (int)i;
    campaign->was_interrupted = true;
    return -1;
}

static bool run_alone(struct campaign *campaign, enum purpose purpose, struct trial *trial) {
    struct job *job = campaign->jobs.items;
    struct pollfd fds[2] = {{job->fd, POLLIN, 0}};
    job_order(job, &(struct order){purpose, .golden = campaign->golden});
    return !await_any(campaign, fds, 1) && job_hear(job, trial, campaign->error);
}

static bool copy_input(struct campaign *campaign) {
    char piece[INPUT_PIECE];
    struct pollfd fds[2] = {{STDIN_FILENO, POLLIN, 0}};
    while (!await_any(campaign, fds, 1)) {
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
    struct pollfd fds[3] = {{STDIN_FILENO, POLLIN, 0}};
    if (campaign->plan->program.remote || fstat(STDIN_FILENO, &status) || S_ISCHR(status.st_mode))
        return true;
    if (poll(fds, 1, SILENT_INPUT_MS))
        return copy_input(campaign);
    if (!jobs_add(&campaign->jobs, &campaign->bench, campaign->error))
        return false;
    job_order(campaign->jobs.items,
              &(struct order){RUN_WITHOUT_INPUT, .golden.timeout_ns = UNKNOWN});
    fds[1] = (struct pollfd){campaign->jobs.items->fd, POLLIN, 0};
    int first = await_any(campaign, fds, 2);
    jobs_end(&campaign->jobs);
    return first == 1 || (first == 0 && copy_input(campaign));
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
    golden->timeout_ns = plan->timeout_ns;
    if (campaign->error->status || !take_input(campaign) ||
        !jobs_add(&campaign->jobs, &campaign->bench, campaign->error) ||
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
    job_list *jobs = &campaign->jobs;
    while (jobs->count < MIN(plan->jobs, plan->runs))
        if (!jobs_add(jobs, &campaign->bench, campaign->error))
            return false;
    struct pollfd *fds = memory_new(jobs->count + 1, sizeof *fds);
    struct trial trial = {0};
    bool goes_on = fds || fail_memory(campaign->error);
    for (uint64_t ordered = 0, done = 0; goes_on && done < plan->runs; done++) {
        for (size_t i = 0; i < jobs->count; i++) {
            struct job *job = &jobs->items[i];
            if (!job->is_busy && ordered < plan->runs)
                job_order(job, &(struct order){RUN_WITH_FAULT, ++ordered, campaign->golden});
            fds[i] = (struct pollfd){job->is_busy ? job->fd : -1, POLLIN, 0};
        }
        int ready = await_any(campaign, fds, jobs->count);
        goes_on = ready >= 0 && job_hear(&jobs->items[ready], &trial, campaign->error) &&
                  campaign->take(campaign->context, &trial);
    }
    free(fds);
    return goes_on && look_for_damage(campaign, &trial);
}

void campaign_end(struct campaign *campaign) {
    jobs_end(&campaign->jobs);
    close(campaign->bench.input);
    close(campaign->bench.golden_output);
    close(campaign->signal_fd);
}
