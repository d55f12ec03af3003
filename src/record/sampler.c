/* Samples every thread on a fixed schedule. */
#include <inttypes.h>

#include "record/modes.h"

enum { DEEPEST_STACK = 10000 };

struct request {
    uint64_t thread, token;
    const struct stack *stack;
};

struct sampler {
    struct target *target;
    VECTOR(struct request) requests;
    bool warned;
};

static void add_gap(struct target *target, uint64_t tick, uint64_t ticks, uint64_t missing,
                    const char *cause) {
    uint64_t period = target->plan->period_ns;
    struct finding gap = {.missing = missing, .period_ns = period};
    trace_writer_gap(&target->writer, finding_during(gap, tick * period, ticks * period), cause);
}

/* All the requests and the command to resume go out together, so GDB never waits for us. */
static void read_stacks(struct sampler *sampler, bool then_resume) {
    struct target *target = sampler->target;
    sampler->requests.count = 0;
    VECTOR_EACH (thread, &target->threads) {
        gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d", thread->number,
                 DEEPEST_STACK - 1);
        VECTOR_PUSH(&sampler->requests, (struct request){thread->number, target->gdb.sent, NULL});
    }
    uint64_t last_request = target->gdb.sent;
    if (then_resume)
        target_resume(target);
    VECTOR_EACH (request, &sampler->requests) {
        const struct mi_value *answer = target_answer(target, request->token);
        mi_session_stack(&target->session, &target->writer.tables, mi_find(answer, "stack"),
                         &request->stack);
    }
    if (target->gdb.sent > last_request)
        target_settle(target);
}

/* False if the program ended first. */
static bool take_sample(struct sampler *sampler, uint64_t tick) {
    struct target *target = sampler->target;
    uint64_t start_ns = clock_now();
    if (!target_interrupt(target)) {
        if (!target_is_there(target))
            return false;
        add_gap(target, tick, 1, target->threads.count, "the program would not stop");
        if (target->plan->remote && !target->result->ticks_taken && !sampler->warned)
            target->plan->say("warning: the remote target does not stop when it is interrupted; "
                              "`gdbserver --attach` can interrupt only a process group's leader");
        sampler->warned = true;
        return true;
    }
    target_describe(target);
    read_stacks(sampler, true);

    uint64_t taken = 0;
    uint64_t missing = 0;
    VECTOR_EACH (request, &sampler->requests) {
        struct detail detail = {.period_ns = target->plan->period_ns, .stack = request->stack};
        missing += !request->stack;
        if (!request->stack)
            continue;
        if (modules_cut_stack(target, &detail.stack) || stack_depth(detail.stack) >= DEEPEST_STACK)
            detail.flags |= DETAIL_PARTIAL;
        detail.thread = target_intern_thread(target, request->thread);
        batch_add(&target->writer.batch, &detail, target_time(target, start_ns));
        taken++;
    }
    if (missing && target_is_there(target))
        add_gap(target, tick, 1, missing, "GDB could not read a stack");
    target->result->samples += taken;
    target->result->ticks_taken += taken > 0;
    target->result->paused_ns += taken ? clock_now() - start_ns : 0;
    return taken || target_is_there(target);
}

void record_samples(struct target *target) {
    struct sampler sampler = {.target = target};
    uint64_t period = target->plan->period_ns;
    uint64_t last_tick = (target->plan->duration_ns - 1) / period;
    if (target_interrupt(target))
        read_stacks(&sampler, false); /* the first is slow: GDB reads debug information for it */
    target_begin(target);

    /* Each tick is due a moment into its period, so that the first finds the program under way. */
    uint64_t tick = 0;
    while (tick <= last_tick) {
        target_run_until(target, target->origin_ns + tick * period + MIN(period / 2, NS_PER_MS),
                         false);
        uint64_t due =
            MIN(target_time(target, MIN(clock_now(), target->end_ns)) / period, last_tick + 1);
        if (due > tick)
            add_gap(target, tick, due - tick, (due - tick) * MAX(sampler.requests.count, 1),
                    "GDB was busy");
        tick = MAX(tick, due);
        if (tick > last_tick || !target_goes_on(target) || !take_sample(&sampler, tick))
            break;
        tick++;
        /* When samples take longer than the period, the program must still get to run. */
        uint64_t late_ns = target_time(target, clock_now());
        if (late_ns > tick * period + period / 2)
            target_run_until(target, target->origin_ns + (late_ns / period + 1) * period, false);
        target_save(target);
    }
    target->result->ticks_asked = tick;
    target_run_until(target, UNKNOWN, false);
    VECTOR_FREE(&sampler.requests);
}
