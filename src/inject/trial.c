#include "inject/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/units.h"

enum { MOST_ATTEMPTS = 8 };

/* Steps and breakpoints slow a run far more than its timeout allows for. */
#define SEARCH_GRACE_NS (60 * NS_PER_SECOND)

static bool prepare(struct bench *bench, tracemill_error *error) {
    const struct inject_plan *plan = bench->plan;
    if (bench->debuggee)
        return true;
    for (size_t i = 0; i < OUTPUTS; i++)
        bench->stores[i] = plan->check || plan->keep ? nameless_file(error) : -1;
    bench->debuggee = NATIVE_IS_BUILT && plan->program.engine == ENGINE_NATIVE
                          ? native_debuggee_open(error)
                          : gdb_debuggee_open();
    if (bench->debuggee)
        bench->debuggee->plan = plan;
    return !error->status;
}

static uint64_t room_for(const struct order *order, size_t output) {
    return order->purpose < RUN_SURVEY ? UNKNOWN
                                       : 2 * order->golden.behaviour.outputs[output].size + MIB;
}

/* Returns whether the run is to go on to its end. */
static bool interfere(struct debuggee *debuggee, const struct order *order, struct dice *when,
                      struct trial *trial) {
    const struct golden *golden = &order->golden;
    debuggee->deadline_ns = saturating_add(clock_now() + SEARCH_GRACE_NS, golden->timeout_ns);
    if (order->purpose == RUN_SURVEY) {
        trial->moments = golden->moments;
        moments_measure(debuggee, &trial->moments, golden->behaviour.spent_ns);
        return false;
    }
    return order->purpose != RUN_WITH_FAULT ||
           (debuggee->plan->program.fault.function
                ? inject_exactly(debuggee, &trial->injection)
                : inject_at_random(debuggee, &golden->moments, order->run, when,
                                   &trial->injection));
}

static void attempt(struct bench *bench, const struct order *order, struct dice *when,
                    struct trial *trial) {
    struct debuggee *debuggee = bench->debuggee;
    struct streams streams = {0};
    int silence[2] = {-1, -1};
    for (size_t i = 0; i < OUTPUTS; i++)
        streams.drains[i] = (struct drain){.store = bench->stores[i], room_for(order, i)};
    int input = order->purpose == RUN_WITHOUT_INPUT && !pipe2(silence, O_CLOEXEC)
                    ? silence[0]
                    : open(path_of_fd(bench->input).text, O_RDONLY | O_CLOEXEC);
    *debuggee = (struct debuggee){debuggee->ops,
                                  bench->plan,
                                  streams.standard,
                                  &trial->error,
                                  dice_for(bench->plan->seed, order->run, FOR_THREAD),
                                  .deadline_ns = UNKNOWN};
    if (streams_open(&streams, input, &trial->error)) {
        if (debuggee->ops->start(debuggee) && streams_begin(&streams, &trial->error) &&
            interfere(debuggee, order, when, trial)) {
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
    debuggee->streams = NULL;
}

static bool output_is_right(struct bench *bench, const struct order *order, struct trial *trial) {
    const struct digest *actual = trial->behaviour.outputs;
    const struct digest *golden = order->golden.behaviour.outputs;
    if (bench->plan->check) /* which cannot be shown an output that was cut */
        return actual[OUTPUT].size <= room_for(order, OUTPUT) &&
               check_passes(bench, order->run, &trial->error);
    return order->purpose < RUN_WITH_FAULT ||
           (digests_are_equal(actual[OUTPUT], golden[OUTPUT]) &&
            (order->golden.errors_vary || digests_are_equal(actual[ERRORS], golden[ERRORS])));
}

static enum outcome judge(struct bench *bench, const struct order *order, struct trial *trial) {
    const struct injection *injection = &trial->injection;
    bool has_fault = order->purpose == RUN_WITH_FAULT;
    if (has_fault &&
        (!injection->after.size || values_are_equal(&injection->before, &injection->after)))
        return OUTCOME_MISSED;
    if (!trial->behaviour.ending[0])
        return OUTCOME_HANG;
    if (order->purpose >= RUN_WITH_FAULT &&
        strcmp(trial->behaviour.ending, order->golden.behaviour.ending) != 0)
        return OUTCOME_CRASH;
    return output_is_right(bench, order, trial) ? OUTCOME_MASKED : OUTCOME_SDC;
}

static bool copy_store(int store, int to) {
    ssize_t copied = 0;
    for (off_t offset = 0; (copied = sendfile(to, store, &offset, INT32_MAX)) > 0;)
        continue;
    return !copied;
}

/* A store of -1 leaves no file. */
static void keep(const struct bench *bench, int store, const char *name, tracemill_error *error) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", bench->plan->keep, name);
    unlink(buffer_text(&path)); /* one of an earlier campaign would pass for this run's */
    if (store < 0) {
        buffer_free(&path);
        return;
    }
    int fd = open(buffer_text(&path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || !copy_store(store, fd))
        fail_system(error, buffer_text(&path), "write");
    close(fd);
    buffer_free(&path);
}

static void keep_outputs(const struct bench *bench, struct trial *trial) {
    for (size_t i = 0; i < OUTPUTS; i++) {
        char name[32];
        snprintf(name, sizeof name, "%" PRIu64 ".%s", trial->run, i == OUTPUT ? "out" : "err");
        bool is_worth_it = trial->outcome != OUTCOME_MASKED && trial->outcome != OUTCOME_MISSED &&
                           (i == OUTPUT || trial->behaviour.outputs[i].size);
        keep(bench, is_worth_it ? bench->stores[i] : -1, name, &trial->error);
    }
}

void trial_run(struct bench *bench, const struct order *order, struct trial *trial) {
    const struct inject_plan *plan = bench->plan;
    const struct moments *moments = &order->golden.moments;
    struct dice when = dice_for(plan->seed, order->run, FOR_MOMENT);
    *trial = (struct trial){.run = order->run};
    if (!prepare(bench, &trial->error))
        return;
    /* A moment that the run turned out not to have is drawn again, which keeps the draw even. */
    bool may_retry = order->purpose == RUN_WITH_FAULT && !plan->program.fault.function &&
                     (moments->method != MOMENTS_BY_STEPS || moments->steps);
    int attempts = may_retry ? MOST_ATTEMPTS : 1;
    do
        attempt(bench, order, &when, trial);
    while (--attempts && !trial->error.status && !trial->injection.register_name[0]);
    if (!memory_check(&trial->error) || trial->error.status || order->purpose == RUN_SURVEY ||
        order->purpose == RUN_WITHOUT_INPUT)
        return;
    /* A copy, since a check such as numdiff fails when it is given one file twice. */
    if (plan->check && order->purpose == RUN_FIRST_GOLDEN &&
        !copy_store(bench->stores[OUTPUT], bench->golden_output)) {
        fail_system(&trial->error, "the program's output", "keep");
        return;
    }
    trial->outcome = judge(bench, order, trial);
    if (order->purpose == RUN_SECOND_GOLDEN) {
        trial->behaviour.spent_ns =
            (trial->behaviour.spent_ns + order->golden.behaviour.spent_ns) / 2;
        trial->moments = moments_propose(bench->debuggee, trial->behaviour.spent_ns);
    }
    if (plan->keep && order->purpose == RUN_WITH_FAULT)
        keep_outputs(bench, trial);
}
