#include "cli/record_fault.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/inject_plan.h"
#include "inject/campaign.h"
#include "inject/files.h"
#include "inject/gdb/replay.h"
#include "live/signals.h"

struct confined_recording {
    struct session *session;
    const struct record_plan *plan;
    recording_function *run;
    struct sandbox sandbox;
};

struct recording_reply {
    int status;
    tracemill_error error;
};

static void isolate(void *context) {
    sandbox_isolate(&((struct confined_recording *)context)->sandbox);
}

/* The output's descriptor leads out of the sandbox. Its name does not, so our parent gives that. */
static void record_inside(void *context, const void *request, void *result) {
    (void)request;
    struct confined_recording *recording = context;
    struct session *session = recording->session;
    struct recording_reply *reply = result;
    session->output.temporary_path = session->output.final_path = NULL;
    reply->status = sandbox_reset(&recording->sandbox, &session->error)
                        ? recording->run(session, recording->plan)
                        : EXIT_NOT_DONE;
    reply->error = session->error;
}

static void await_recording(struct worker_pool *pool, int signal_fd,
                            struct recording_reply *reply) {
    struct worker_event event = {.type = WORKER_DIED};
    while (workers_wait(pool, &signal_fd, 1, reply, &event) && event.type == WORKERS_WOKEN) {
        struct signalfd_siginfo info;
        if (read(signal_fd, &info, sizeof info) == sizeof info)
            workers_signal(pool, (int)info.ssi_signo);
    }
    if (event.type != WORKER_REPLIED)
        error_set(&reply->error, TRACEMILL_IO, "the recorder was killed");
}

static int record_confined(struct session *session, const struct record_plan *plan,
                           recording_function *run) {
    struct confined_recording recording = {session, plan, run, {&plan->program, .jobs = 1}};
    struct recording_reply reply = {.status = EXIT_NOT_DONE};
    struct worker_pool pool = {WORKER_SUPERVISED,    1,       1,
                               sizeof reply,         isolate, .work = record_inside,
                               .context = &recording};
    int signal_fd = signals_catch_requests();
    if (sandbox_plan(&recording.sandbox, &reply.error) &&
        (workers_submit(&pool, 0, "") || fail_system(&reply.error, "the recorder", "start")))
        await_recording(&pool, signal_fd, &reply);
    workers_end(&pool);
    close(signal_fd);
    sandbox_free(&recording.sandbox);
    session->error = reply.error;
    return !reply.error.status && output_commit(&session->output, &session->error) ? reply.status
                                                                                   : EXIT_NOT_DONE;
}

/* Runs without a fault find the moment first. They take the input, so the recording gets a copy. */
static bool find_moment(struct session *session, struct planned_campaign *planned,
                        struct search_terms *terms) {
    const struct options *options = &session->options;
    struct inject_plan *plan = &planned->plan;
    struct campaign campaign = {plan, .error = &session->error};
    if (!options->gdb && !options->remote && !options->gdb_commands.count && !options->until &&
        native_can_run(&plan->program))
        plan->program.engine = ENGINE_NATIVE;
    plan->timeout_ns = planned->replayed.facts.timeout_ns;
    bool is_found = campaign_find_moment(&campaign);
    int input = campaign.has_input ? open(path_of_fd(campaign.job.input).text, O_RDONLY) : -1;
    if (input >= 0) {
        dup2(input, STDIN_FILENO);
        close(input);
    }
    campaign_end(&campaign);
    *terms = campaign.golden.search;
    return is_found || (!session->error.status &&
                        fail(&session->error, TRACEMILL_IO, "stopped before the fault's moment"));
}

int record_with_fault(struct session *session, struct record_plan *plan, recording_function *run) {
    const struct options *options = &session->options;
    bool is_started_here = plan->program.command || span_starts(span_of(options->remote), "|");
    struct planned_campaign planned = {
        .plan = {plan->program, .is_confined = is_started_here && !options->unconfined}};
    struct recorded_replay replay = {0};
    struct search_terms terms;
    int status = EXIT_NOT_DONE;
    if (options->replay && plan_replay(session, &planned) &&
        find_moment(session, &planned, &terms)) {
        recorded_replay_init(&replay, &planned.plan, &terms, options->golden);
        plan->program.replay = &replay.replay;
    }
    if (!session->error.status)
        status =
            planned.plan.is_confined ? record_confined(session, plan, run) : run(session, plan);
    plan->program.replay = NULL;
    recorded_replay_free(&replay);
    planned_campaign_free(&planned);
    return status;
}
