#include "inject/campaign.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inject/files.h"
#include "io/output.h"
#include "live/signals.h"

enum { SILENT_INPUT_MS = 200, INPUT_PIECE = 64 * KIB };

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

bool campaign_run_alone(struct campaign *campaign, enum purpose purpose, struct trial *trial) {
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

static bool open_keep_folder(struct campaign *campaign) {
    const char *path = campaign->plan->keep;
    if (path && mkdir(path, 0777) && errno != EEXIST)
        return fail_system(campaign->error, path, "create");
    campaign->job.keep_folder = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    return !path || campaign->job.keep_folder >= 0 || fail_system(campaign->error, path, "open");
}

/* The input is sealed, or a run could write to it through /dev/stdin. */
bool campaign_open_jobs(struct campaign *campaign) {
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

/* A fault that damages the program's files spoils every run after it, and so the last. */
static bool look_for_damage(struct campaign *campaign, struct trial *last) {
    if (campaign->plan->is_confined || campaign->plan->runs == 1 || last->outcome == OUTCOME_MASKED)
        return true;
    if (!campaign_run_alone(campaign, RUN_AFTERWARDS, last))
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
