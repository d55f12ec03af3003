/* Samples every thread on a schedule. */
#include <inttypes.h>

#include "live/gdb/connect.h"
#include "record/gdb/frames.h"
#include "record/gdb/modes.h"
#include "record/gdb/own_names.h"
#include "record/gdb/pacing.h"
#include "record/gdb/side_effects.h"
#include "record/schedule.h"

struct request {
    uint64_t thread, token;
    const struct stack *stack;
};

struct sampler {
    struct target *target;
    struct schedule schedule;
    struct side_effects effects;
    VECTOR(struct request) requests;
    struct own_names names;
    struct pacing pacing;
    uint64_t longest_period_ns;
    bool owes_recovery_note;
    uint64_t stopped_ns; /* when the program last stopped on request */
    uint64_t held;       /* ticks at which GDB was holding it */
};

static void add_gap(struct sampler *sampler, uint64_t ticks, uint64_t threads, const char *cause) {
    if (ticks)
        trace_writer_gap(sampler->target->writer, schedule_gap(&sampler->schedule, ticks, threads),
                         cause);
}

/* All the requests and the command to resume go out together, so GDB never waits for us. */
static void read_stacks(struct sampler *sampler, bool then_resume) {
    struct target *target = sampler->target;
    sampler->requests.count = 0;
    VECTOR_EACH (thread, &target->threads) {
        gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d", thread->number,
                 recording_of(target)->plan->pc_only ? 0 : DEEPEST_STACK - 1);
        VECTOR_PUSH(&sampler->requests, (struct request){thread->number, target->gdb.sent, NULL});
    }
    uint64_t last_request = target->gdb.sent;
    if (then_resume)
        target_resume(target);
    VECTOR_EACH (request, &sampler->requests) {
        const struct mi_value *answer = target_answer(target, request->token);
        mi_session_stack(&target->session, &target->writer->tables, mi_find(answer, "stack"),
                         &request->stack);
    }
    if (target->gdb.sent > last_request)
        target_settle(target);
}

static void take_refusal_to_stop(struct sampler *sampler) {
    struct target *target = sampler->target;
    if (!target_is_there(target) || target_has_ended(target))
        return;
    add_gap(sampler, 1, target->threads.count, "the program would not stop");
    if (target->program->remote && clock_now() - sampler->stopped_ns > PATIENCE_NS)
        target_give_up(target, "the remote target does not stop when it is interrupted");
    if (target->program->remote && !recording_of(target)->result->ticks_taken)
        target_warn(target, "the remote target does not stop when it is interrupted; `gdbserver "
                            "--attach` can interrupt only a process group's leader");
}

/* Returns how many it added. */
static uint64_t add_samples(struct sampler *sampler) {
    struct target *target = sampler->target;
    uint64_t taken = 0;
    VECTOR_EACH (request, &sampler->requests) {
        if (is_held_by_gdb(&sampler->effects, request->stack)) {
            add_gap(sampler, 1, sampler->requests.count, "GDB was reading a library");
            if (++sampler->held > 1)
                target_warn(target,
                            "GDB holds the program while it reads each library that is loaded, "
                            "and samples are lost then");
            return 0;
        }
    }
    VECTOR_EACH (request, &sampler->requests) {
        struct detail detail = {.period_ns = sampler->schedule.period_ns};
        if (!request->stack)
            continue;
        detail.stack = without_starting_handler(target, request->stack);
        if (modules_cut_stack(target, &detail.stack) || stack_depth(detail.stack) >= DEEPEST_STACK)
            detail.flags |= DETAIL_PARTIAL;
        detail.stack = without_false_root(&target->writer->tables, detail.stack);
        detail.stack = own_names_apply(&sampler->names, target, detail.stack);
        detail.thread = target_intern_thread(target, request->thread);
        batch_add(&target->writer->batch, &detail, sampler->schedule.start_ns);
        taken++;
    }
    if (taken < sampler->requests.count && target_is_there(target) && !target_has_ended(target))
        add_gap(sampler, 1, sampler->requests.count - taken, "GDB could not read a stack");
    return taken;
}

static void take_sample(struct sampler *sampler) {
    struct target *target = sampler->target;
    struct record_result *result = recording_of(target)->result;
    uint64_t start_ns = clock_now();
    if (!target_interrupt(target)) {
        take_refusal_to_stop(sampler);
        return;
    }
    bool has_new_program = target->modules.has_exec;
    target_describe(target);
    if (has_new_program) {
        side_effects_learn(&sampler->effects, target);
        own_names_free(&sampler->names);
    }
    side_effects_of_stop(&sampler->effects, target);
    read_stacks(sampler, true);
    sampler->stopped_ns = clock_now();
    uint64_t taken = add_samples(sampler);
    if (!taken)
        return;
    uint64_t pause_ns = sampler->stopped_ns - start_ns;
    pacing_add(&sampler->pacing, pause_ns);
    result->ticks_taken++;
    result->samples += taken;
    result->paused_ns += pause_ns;
}

/* A rate that comes and goes is told of only when it is slower than ever, and once after that. */
static void keep_pauses_short(struct sampler *sampler) {
    struct schedule *schedule = &sampler->schedule;
    uint64_t period_ns = pacing_period(&sampler->pacing, schedule->period_ns, schedule->start_ns);
    if (period_ns == schedule->period_ns)
        return;
    schedule->period_ns = period_ns;
    schedule_advance(schedule, 0);
    double rate = (double)NS_PER_SECOND / (double)period_ns;
    if (period_ns > sampler->longest_period_ns) {
        sampler->longest_period_ns = period_ns;
        sampler->owes_recovery_note = true;
        sampler->target->program->say(
            "note: a sample pauses the program for %s, so to keep that under a fifth of the time, "
            "the rate is slowed to %.3g a second; --rate fixes it",
            say_duration(pacing_usual_pause(&sampler->pacing)).text, rate);
    } else if (sampler->owes_recovery_note && period_ns < sampler->longest_period_ns) {
        sampler->owes_recovery_note = false;
        sampler->target->program->say(
            "note: the pauses are shorter again, so the rate is raised to %.3g a second", rate);
    }
}

/* A program that has ended owes no samples, however late GDB is to say so. */
static void skip_missed(struct sampler *sampler) {
    struct target *target = sampler->target;
    uint64_t missed = schedule_missed(&sampler->schedule, live_run_time(target->run, clock_now()));
    if (!missed || !target_is_there(target) || target_has_ended(target))
        return;
    add_gap(sampler, missed, target->threads.count, "GDB was busy");
    schedule_advance(&sampler->schedule, missed);
}

/* The last tick may be taken a moment after the end of --duration. */
static bool can_sample(const struct target *target) {
    return target_is_there(target) && !target->has_refused && !recording_of(target)->failed &&
           !target->run->user_signal && !target->was_cut_short;
}

void record_samples(struct target *target) {
    const struct record_plan *plan = recording_of(target)->plan;
    struct recording *recording = recording_of(target);
    struct sampler sampler = {.target = target, .pacing.shortest_ns = plan->period_ns};
    struct schedule *schedule = &sampler.schedule;
    if (plan->program.command || plan->program.remote)
        connect_skip_loader(target);
    if (target_interrupt(target)) {
        target_describe(target);
        side_effects_learn(&sampler.effects, target);
        side_effects_of_stop(&sampler.effects, target);
        read_stacks(&sampler, false); /* the first is slow: debug information is read for it */
        VECTOR_EACH (request, &sampler.requests)
            own_names_apply(&sampler.names, target, request->stack);
    }
    target_begin(target);
    schedule_start(schedule, plan->period_ns, plan->duration_ns);
    sampler.stopped_ns = clock_now();
    while (schedule->due_ns != UNKNOWN && can_sample(target)) {
        /* When samples take longer than the period, the program must still get to run. */
        uint64_t rested_ns = sampler.stopped_ns + MIN(schedule->period_ns / 2, NS_PER_MS);
        target_run_until(target, MAX(recording->run.origin_ns + schedule->due_ns, rested_ns),
                         false);
        skip_missed(&sampler);
        if (!can_sample(target) || schedule->due_ns > live_run_time(&recording->run, clock_now()))
            continue;
        take_sample(&sampler);
        schedule_advance(schedule, target_is_there(target));
        if (plan->may_slow_down)
            keep_pauses_short(&sampler);
        recording_save_if_due(recording);
    }
    recording_of(target)->result->ticks_asked = schedule->ticks;
    target_run_until(target, UNKNOWN, false);
    side_effects_free(&sampler.effects);
    own_names_free(&sampler.names);
    VECTOR_FREE(&sampler.requests);
}
