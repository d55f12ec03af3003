#include "inject/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "inject/files.h"

/* After the fresh starts that keep a draw even, or when a stop has disturbed a run. */
enum { LATE_ATTEMPTS = 8 };

/* Steps and breakpoints slow a run far more than its timeout allows for. */
#define SEARCH_GRACE_NS (60 * NS_PER_SECOND)

static bool prepare(struct job *job, tracemill_error *error) {
    const struct inject_plan *plan = job->plan;
    if (job->debuggee)
        return true;
    for (size_t i = 0; i < OUTPUTS; i++)
        job->stores[i] = plan->check || plan->keep ? nameless_file(error) : -1;
    job->debuggee = NATIVE_IS_BUILT && plan->program.engine == ENGINE_NATIVE
                        ? native_debuggee_open(error)
                        : gdb_debuggee_open();
    if (job->debuggee)
        job->debuggee->plan = plan;
    return !error->status;
}

static uint64_t room_for(const struct order *order, size_t output) {
    return order->purpose < RUN_SURVEY ? UNKNOWN
                                       : 2 * order->golden.behaviour.outputs[output].size + MIB;
}

static void survey(struct debuggee *debuggee, const struct golden *golden, struct trial *trial) {
    trial->draw = golden->draw;
    trial->search = golden->search;
    if (debuggee->plan->replayed)
        search_survey(debuggee, &trial->search);
    else if (golden->draw.is_settled)
        trial->draw.knows_variable = run_has_variable(debuggee, golden->behaviour.spent_ns);
    else
        draw_measure(debuggee, &trial->draw, golden->behaviour.spent_ns);
}

/* The state of a run's attempts. */
struct attempts {
    struct random_stream when;
    struct draw draw;
    unsigned made;
};

static bool put_fault_in(struct debuggee *debuggee, const struct order *order,
                         struct attempts *attempts, struct injection *injection) {
    struct search search = {debuggee, .terms = &order->golden.search};
    struct walk walk = {debuggee, .moment = &injection->moment};
    unsigned fresh_starts = debuggee->ops->fresh_starts;
    if (debuggee->plan->replayed)
        return search_reach(&search, &injection->position) && inject_again(debuggee, injection);
    if (debuggee->plan->program.fault.function)
        return inject_exactly(debuggee, injection);
    return inject_at_random(&walk, &attempts->draw, order->run, &attempts->when,
                            MAX(attempts->made, fresh_starts) - fresh_starts, injection);
}

/* Returns whether the run is to go on to its end. */
static bool interfere(struct debuggee *debuggee, const struct order *order,
                      struct attempts *attempts, struct trial *trial) {
    debuggee->deadline_ns = saturating_add(clock_now() + SEARCH_GRACE_NS, order->golden.timeout_ns);
    if (order->purpose == RUN_SURVEY)
        survey(debuggee, &order->golden, trial);
    return order->purpose == RUN_WITH_FAULT
               ? put_fault_in(debuggee, order, attempts, &trial->injection)
               : order->purpose != RUN_SURVEY;
}

static void attempt(struct job *job, const struct order *order, struct attempts *attempts,
                    struct trial *trial) {
    struct debuggee *debuggee = job->debuggee;
    struct streams streams = {0};
    int silence[2] = {-1, -1};
    *trial = (struct trial){.run = order->run};
    if (job->plan->is_confined && !sandbox_reset(&job->sandbox, &trial->error))
        return;
    for (size_t i = 0; i < OUTPUTS; i++)
        streams.drains[i] = (struct drain){.store = job->stores[i], room_for(order, i)};
    int input = order->purpose == RUN_WITHOUT_INPUT && !pipe2(silence, O_CLOEXEC)
                    ? silence[0]
                    : open(path_of_fd(job->input).text, O_RDONLY | O_CLOEXEC);
    *debuggee = (struct debuggee){debuggee->ops,
                                  job->plan,
                                  streams.standard,
                                  &trial->error,
                                  random_for(job->plan->seed, order->run, FOR_THREAD),
                                  .deadline_ns = UNKNOWN};
    if (streams_open(&streams, input, &trial->error)) {
        if (debuggee->ops->start(debuggee) && streams_begin(&streams, &trial->error) &&
            interfere(debuggee, order, attempts, trial)) {
            uint64_t start_ns = clock_now();
            debuggee->deadline_ns = saturating_add(start_ns, order->golden.timeout_ns);
            debuggee->ops->run_to_end(debuggee);
            trial->behaviour.elapsed_ns = clock_now() - start_ns;
        }
        debuggee->ops->end(debuggee);
    }
    streams_close(&streams, trial->behaviour.outputs, &trial->error);
    close(silence[1]);
    memcpy(trial->behaviour.ending, debuggee->ending, ENDING_BYTES);
    trial->behaviour.spent_ns = debuggee->spent_ns;
    trial->was_disturbed = debuggee->was_disturbed;
    trial->injection.is_in &= !debuggee->was_disturbed;
    debuggee->streams = NULL;
}

/* A moment that the run turned out not to have is drawn again, which keeps the draw even. */
static void make_attempts(struct job *job, const struct order *order, struct trial *trial) {
    const struct inject_plan *plan = job->plan;
    const struct draw *draw = &order->golden.draw;
    struct attempts attempts = {random_for(plan->seed, order->run, FOR_MOMENT), .draw = *draw};
    bool draws = order->purpose == RUN_WITH_FAULT && !plan->program.fault.function &&
                 !plan->replayed && (draw->method != DRAW_BY_CALLS || draw->calls);
    unsigned most = LATE_ATTEMPTS + job->debuggee->ops->fresh_starts;
    do {
        attempts.made++;
        attempt(job, order, &attempts, trial);
        if (attempts.made >= job->debuggee->ops->fresh_starts && trial->behaviour.ending[0])
            draw_shorten(&attempts.draw, trial->behaviour.spent_ns);
    } while (attempts.made < most && !trial->error.status &&
             (trial->was_disturbed || (draws && !trial->injection.is_in)));
}

static bool output_is_right(struct job *job, const struct order *order, struct trial *trial) {
    const struct digest *actual = trial->behaviour.outputs;
    const struct digest *golden = order->golden.behaviour.outputs;
    if (job->plan->check) /* which cannot be shown an output that was cut */
        return actual[OUTPUT].size <= room_for(order, OUTPUT) &&
               check_passes(job, order->run, &trial->error);
    return order->purpose < RUN_WITH_FAULT ||
           (digests_are_equal(actual[OUTPUT], golden[OUTPUT]) &&
            (order->golden.errors_vary || digests_are_equal(actual[ERRORS], golden[ERRORS])));
}

static enum outcome judge(struct job *job, const struct order *order, struct trial *trial) {
    const struct injection *injection = &trial->injection;
    bool has_fault = order->purpose == RUN_WITH_FAULT;
    if (has_fault && (!injection->is_in || !injection->after.size ||
                      values_are_equal(&injection->before, &injection->after)))
        return OUTCOME_MISSED;
    if (!trial->behaviour.ending[0])
        return OUTCOME_HANG;
    if (order->purpose >= RUN_WITH_FAULT &&
        strcmp(trial->behaviour.ending, order->golden.behaviour.ending) != 0)
        return OUTCOME_CRASH;
    return output_is_right(job, order, trial) ? OUTCOME_MASKED : OUTCOME_SDC;
}

/* A store of -1 leaves no file. */
static void keep(const struct job *job, int store, const char *name, tracemill_error *error) {
    unlinkat(job->keep_folder, name, 0); /* one of an earlier campaign would pass for this run's */
    if (store < 0)
        return;
    int fd = openat(job->keep_folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || !file_copy(store, fd))
        fail_system(error, job->plan->keep, "write into");
    close(fd);
}

static void keep_outputs(const struct job *job, struct trial *trial) {
    for (size_t i = 0; i < OUTPUTS; i++) {
        char name[32];
        snprintf(name, sizeof name, "%" PRIu64 ".%s", trial->run, i == OUTPUT ? "out" : "err");
        bool is_worth_it = trial->outcome != OUTCOME_MASKED && trial->outcome != OUTCOME_MISSED &&
                           (i == OUTPUT || trial->behaviour.outputs[i].size);
        keep(job, is_worth_it ? job->stores[i] : -1, name, &trial->error);
    }
}

void trial_run(struct job *job, const struct order *order, struct trial *trial) {
    const struct inject_plan *plan = job->plan;
    *trial = (struct trial){.run = order->run};
    if (!prepare(job, &trial->error))
        return;
    make_attempts(job, order, trial);
    if (!memory_check(&trial->error) || trial->error.status || order->purpose == RUN_SURVEY ||
        order->purpose == RUN_WITHOUT_INPUT)
        return;
    /* A copy, since a check such as numdiff fails when it is given one file twice. */
    if (plan->check && order->purpose == RUN_FIRST_GOLDEN &&
        !file_copy(job->stores[OUTPUT], job->golden_output)) {
        fail_system(&trial->error, "the program's output", "keep");
        return;
    }
    trial->outcome = judge(job, order, trial);
    if (order->purpose == RUN_SECOND_GOLDEN) {
        trial->behaviour.spent_ns =
            (trial->behaviour.spent_ns + order->golden.behaviour.spent_ns) / 2;
        trial->draw = draw_propose(job->debuggee, trial->behaviour.spent_ns);
    }
    if (plan->keep && order->purpose == RUN_WITH_FAULT)
        keep_outputs(job, trial);
}
