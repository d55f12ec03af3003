#include "inject/campaign.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "inject/files.h"
#include "io/output.h"
#include "live/signals.h"

enum { TIMEOUT_FACTOR = 5, SILENT_INPUT_MS = 200, INPUT_PIECE = 64 * KIB };

static void isolate_job(void *context) {
    struct job *job = context;
    if (job->plan->is_confined)
        sandbox_isolate(&job->sandbox);
}

static void prepare_job(void *context, size_t number) {
    const struct job *job = context;
    char text[32];
    struct rlimit cores;
    if (!getrlimit(RLIMIT_CORE, &cores)) /* a campaign may crash a program thousands of times */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max});
    snprintf(text, sizeof text, "%zu", number);
    if (job->plan->check)
        setenv("TRACEMILL_JOB", text, true);
}

static void work(void *job, const void *order, void *trial) {
    trial_run(job, order, trial);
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
            return campaign->has_input = true;
        if (size < 0 || !write_fully(campaign->job.input, (struct span){piece, (size_t)size}))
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
    if (purpose == RUN_FIRST_GOLDEN && campaign->plan->is_confined && !until &&
        strcmp(ending, "exit 0") != 0)
        campaign->plan->program.say("warning: the golden run ended with %s; if the program does "
                                    "not by itself, it may need something that confinement bars",
                                    ending);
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

static bool run_survey(struct campaign *campaign, struct trial *trial) {
    return run_alone(campaign, RUN_SURVEY, trial) &&
           (!trial->was_disturbed ||
            fail(campaign->error, TRACEMILL_IO,
                 "the program cannot be followed without cutting its system calls short, which "
                 "would change what it does%s",
                 campaign->plan->function ? "; try without --function" : ""));
}

static bool settle_draw(struct campaign *campaign) {
    const char *function = campaign->plan->function;
    struct draw *draw = &campaign->golden.draw;
    for (struct trial trial; !draw->is_settled; *draw = trial.draw)
        if (!run_survey(campaign, &trial))
            return false;
    if (function && !draw->knows_function) {
        struct place place = place_of_function(function);
        return fail_for_place(campaign->error, &place);
    }
    if (function && !draw->samples && !draw->calls)
        campaign->plan->program.say("warning: the golden run never calls %s", function);
    return true;
}

static bool find_variable(struct campaign *campaign) {
    const char *variable = campaign->plan->variable;
    struct trial trial;
    return !variable ||
           (run_survey(campaign, &trial) &&
            (trial.draw.knows_variable || fail_for_variable(campaign->error, variable)));
}

static bool settle_search(struct campaign *campaign) {
    struct search_terms *search = &campaign->golden.search;
    for (struct trial trial; search->stage < SEARCH_FOUND; *search = trial.search)
        if (!run_survey(campaign, &trial))
            return false;
    if (search->stage == SEARCH_TIMED_OUT)
        return fail(campaign->error, TRACEMILL_IO,
                    "the fault's moment was not found in time, since the program has to be stopped "
                    "at each pass of its instruction; a longer --timeout gives the search more");
    if (search->stage == SEARCH_FAILED)
        return fail(campaign->error, TRACEMILL_IO,
                    "the program does not come to the fault's moment again; it must be the same "
                    "build, with the same arguments and input, and do the same in every run");
    if (search->is_loose)
        campaign->plan->program.say(
            "note: some registers differ from run to run, so the moment was "
            "found by the others");
    return true;
}

static bool open_keep_folder(struct campaign *campaign) {
    const char *path = campaign->plan->keep;
    if (path && mkdir(path, 0777) && errno != EEXIST)
        return fail_system(campaign->error, path, "create");
    campaign->job.keep_folder = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    return !path || campaign->job.keep_folder >= 0 || fail_system(campaign->error, path, "open");
}

/* The input is sealed, or a run could write to it through /dev/stdin. */
static bool open_jobs(struct campaign *campaign) {
    const struct inject_plan *plan = campaign->plan;
    struct job *job = &campaign->job;
    campaign->signal_fd = signals_catch_requests();
    *job = (struct job){
        plan, memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        nameless_file(campaign->error), .keep_folder = -1,
        .sandbox = {&plan->program, plan->jobs, .first_descriptor = STDERR_FILENO + 1}};
    campaign->jobs = (struct worker_pool){.kind = WORKER_SUPERVISED,
                                          .limit = (size_t)plan->jobs,
                                          .request_size = sizeof(struct order),
                                          .reply_size = sizeof(struct trial),
                                          .isolate = isolate_job,
                                          .prepare = prepare_job,
                                          .work = work,
                                          .context = job};
    campaign->golden.timeout_ns = plan->timeout_ns;
    return !campaign->error->status && open_keep_folder(campaign) &&
           (!plan->is_confined || sandbox_plan(&job->sandbox, campaign->error)) &&
           take_input(campaign) &&
           (!fcntl(job->input, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) ||
            fail_system(campaign->error, "standard input", "copy"));
}

bool campaign_find_moment(struct campaign *campaign) {
    return open_jobs(campaign) && settle_search(campaign);
}

bool campaign_prepare(struct campaign *campaign) {
    const struct inject_plan *plan = campaign->plan;
    struct golden *golden = &campaign->golden;
    struct trial trial;
    if (!open_jobs(campaign) || !run_golden(campaign, RUN_FIRST_GOLDEN, &trial))
        return false;
    golden->behaviour = trial.behaviour;
    if (!run_golden(campaign, RUN_SECOND_GOLDEN, &trial) ||
        !compare_goldens(campaign, &trial.behaviour))
        return false;
    uint64_t elapsed_ns = MAX(golden->behaviour.elapsed_ns, trial.behaviour.elapsed_ns);
    golden->behaviour.elapsed_ns = elapsed_ns;
    golden->behaviour.spent_ns = trial.behaviour.spent_ns;
    golden->draw = trial.draw;
    if (plan->timeout_ns == UNKNOWN)
        golden->timeout_ns = MAX(TIMEOUT_FACTOR * elapsed_ns, elapsed_ns + NS_PER_SECOND);
    if (plan->replayed)
        return settle_search(campaign);
    return plan->program.fault.function || (settle_draw(campaign) && find_variable(campaign));
}

/* A fault that damages the program's files spoils every run after it, and so the last. */
static bool look_for_damage(struct campaign *campaign, struct trial *last) {
    if (campaign->plan->is_confined || campaign->plan->runs == 1 || last->outcome == OUTCOME_MASKED)
        return true;
    if (!run_alone(campaign, RUN_AFTERWARDS, last))
        return false;
    if (last->outcome != OUTCOME_MASKED)
        campaign->plan->program.say(
            "warning: a run without a fault now differs from the golden run, so the rates are "
            "not to be trusted; a fault may have damaged the program's files");
    return true;
}

/* The first after `run` that is yet to be made, or 0. */
static uint64_t next_run(const struct campaign *campaign, uint64_t run) {
    const run_list *done = campaign->done;
    if (campaign->plan->replayed)
        return run ? 0 : campaign->replayed_run;
    for (size_t at = 0; ++run <= campaign->plan->runs;)
        if (!done || !(at = VECTOR_COUNT_UP_TO(done, run)) || done->items[at - 1] != run)
            return run;
    return 0;
}

bool campaign_run(struct campaign *campaign) {
    struct trial trial = {0};
    bool has_warned = false;
    for (uint64_t run = next_run(campaign, 0), busy = 0; run || busy; busy--) {
        for (; run && workers_have_room(&campaign->jobs); run = next_run(campaign, run), busy++)
            if (!submit(campaign, (struct order){RUN_WITH_FAULT, run, campaign->golden}))
                return false;
        if (!await_trial(campaign, &trial) || !campaign->take(campaign->context, &trial))
            return false;
        if (trial.was_disturbed && !has_warned)
            campaign->plan->program.say("warning: some runs are missed, since each attempt to stop "
                                        "them cut a system call short");
        has_warned |= trial.was_disturbed;
    }
    return look_for_damage(campaign, &trial);
}

void campaign_end(struct campaign *campaign) {
    workers_end(&campaign->jobs);
    close(campaign->job.input);
    close(campaign->job.golden_output);
    close(campaign->job.keep_folder);
    sandbox_free(&campaign->job.sandbox);
    close(campaign->signal_fd);
}
