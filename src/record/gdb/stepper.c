/* Records instructions one at a time, with the registers that each changed. */
#include <inttypes.h>

#include "live/gdb/end_condition.h"
#include "live/gdb/registers.h"
#include "readers/gdb/steps.h"
#include "record/gdb/modes.h"
#include "record/gdb/register_listing.h"

/* How long a remote target that may never end is watched after its last step. */
#define AFTERMATH_NS NS_PER_SECOND

struct stepper {
    struct target *target;
    struct breakpoints *breakpoints;
    struct end_condition end;
    struct register_listing registers;
    bool has_injected;
};

static void list_registers(struct stepper *stepper, struct step_tracker *steps, uint64_t thread) {
    struct target *target = stepper->target;
    const struct thread *owner = target_intern_thread(target, thread);
    register_listing_update(&stepper->registers, target, thread);
    VECTOR_EACH (listed, &stepper->registers.all)
        steps_register(steps, &target->writer->batch, owner, pool_span(listed->name),
                       buffer_span(&listed->value));
}

static bool show_instruction(struct target *target, struct step_tracker *steps, uint64_t thread) {
    gdb_send(&target->gdb, "-data-disassemble --thread %" PRIu64 " -s $pc -e $pc+1 0", thread);
    const struct mi_value *shown =
        mi_next(mi_find(target_answer(target, target->gdb.sent), "asm_insns"), NULL);
    struct frame_text place = {.function = mi_text(shown, "func-name"), .has_address = true};
    if (!span_to_address(mi_text(shown, "address"), &place.address))
        return false;
    steps_instruction(steps, &target->writer->batch, target_intern_thread(target, thread), &place,
                      span_trim(mi_text(shown, "inst")), live_run_time(target->run, clock_now()));
    return true;
}

static void inject_if_due(struct stepper *stepper) {
    struct target *target = stepper->target;
    const struct exact_fault *fault = &target->program->fault;
    struct entry_watch *watch = &stepper->breakpoints->fault;
    if (!entry_watch_notice(watch) || watch->calls != fault->call)
        return;
    struct register_value value = register_read(target, target->stop.thread, fault->register_name);
    if (!value_take_fault(&value, fault, target->error)) {
        live_run_end_now(target->run);
        return;
    }
    register_write(target, target->stop.thread, fault->register_name, &value);
    struct register_value kept = register_read(target, target->stop.thread, fault->register_name);
    stepper->has_injected = values_are_equal(&value, &kept);
    entry_watch_disarm(watch);
    watch->function = NULL;
}

/* Runs to the first call of a --break function, or with `to_call` false, to the end. */
static bool run_on(struct stepper *stepper, bool to_call) {
    struct target *target = stepper->target;
    for (; breakpoints_await(stepper->breakpoints); target_resume(target)) {
        if (target->stop.cause != STOPPED_AT_BREAKPOINT)
            continue;
        inject_if_due(stepper);
        if (to_call &&
            breakpoints_site(stepper->breakpoints, target->stop.address).roles & SITE_ENTRY)
            return true;
        if (end_condition_is_met(&stepper->end))
            break;
    }
    return false;
}

static bool starts_at(void *breakpoints, uint64_t address) {
    return breakpoints_site(breakpoints, address).roles & SITE_ENTRY;
}

/* The steps start at a --break function, or if there is none, at the fault that is replayed. */
static bool run_to_start(struct stepper *stepper) {
    struct target *target = stepper->target;
    struct fault_replay *replay = target->program->replay;
    live_run_begin(target->run);
    if (replay) {
        replay->pauses_at = starts_at;
        replay->context = stepper->breakpoints;
        bool is_due = replay->run(replay, target);
        replay->pauses_at = NULL;
        if (!stepper->breakpoints->functions.count)
            return is_due;
        replay->put_in(replay);
        if (!is_due || starts_at(stepper->breakpoints, target->stop.address))
            return target_goes_on(target) && !end_condition_is_met(&stepper->end);
    }
    target_resume(target);
    return run_on(stepper, true);
}

static void take_steps(struct stepper *stepper) {
    struct target *target = stepper->target;
    uint64_t thread = target->stop.thread;
    uint64_t start_ns = clock_now();
    struct fault_replay *replay = target->program->replay;
    struct step_tracker steps = {0};
    recording_of(target)->is_provisional = false;
    entry_watch_disarm(&stepper->breakpoints->fault);
    gdb_send(&target->gdb, "-break-delete");
    stepper->breakpoints->new_thread = 0;
    target_describe(target);
    /* At each step GDB would read the code around it from a remote target, dozens of times. */
    if (target->program->exe && !target->runs_other_build)
        gdb_send(&target->gdb, "-gdb-set trust-readonly-sections on");
    bool stopped = true;
    while (stopped && recording_of(target)->result->steps < recording_of(target)->plan->steps &&
           show_instruction(target, &steps, thread)) {
        list_registers(stepper, &steps, thread);
        if (replay)
            replay->put_in(replay); /* only now, so that it shows among the first step's changes */
        recording_of(target)->result->steps++;
        stopped = target_step(target, thread);
        if (stopped) {
            inject_if_due(stepper);
            if (replay)
                replay->notice_step(replay, target);
            end_condition_is_met(&stepper->end);
        }
    }
    if (stopped)
        list_registers(stepper, &steps, thread);
    steps_finish(&steps, &target->writer->batch, target_intern_thread(target, thread));
    gdb_send(&target->gdb, "-gdb-set trust-readonly-sections off");
    steps_free(&steps);
    register_listing_free(&stepper->registers);
    recording_of(target)->result->paused_ns = clock_now() - start_ns;
}

/* `diff` compares how two runs ended, too. A process that was attached to is let go. */
static void watch_the_end(struct stepper *stepper) {
    struct target *target = stepper->target;
    const struct record_plan *plan = recording_of(target)->plan;
    bool is_owed = stepper->breakpoints->fault.function;
    if (target->ending.size || !target_goes_on(target) ||
        (plan->program.pid_count && !is_owed && !plan->program.until))
        return;
    entry_watch_arm(&stepper->breakpoints->fault);
    end_condition_set(&stepper->end);
    struct fault_replay *replay = plan->program.replay;
    if (replay && !replay->is_done && replay->run(replay, target)) {
        replay->put_in(replay);
        target_warn(target, "the fault went in after the last step");
    }
    if (plan->program.remote && !plan->program.until && target->run->end_ns == UNKNOWN)
        target->run->end_ns = clock_now() + AFTERMATH_NS;
    target_resume(target);
    run_on(stepper, false);
    if (is_owed && stepper->has_injected)
        target_warn(target, "the fault went in after the last step");
}

static void note_ending(struct stepper *stepper) {
    struct target *target = stepper->target;
    if (stepper->end.is_cortex_m && target_interrupt(target))
        end_condition_is_met(&stepper->end); /* it may have moved its vector table */
    if (!target->ending.size && target->program->until && target_is_there(target))
        buffer_printf(&target->ending, "short of %s", target->program->until);
    if (target->ending.size && !target->exited)
        batch_note(&target->writer->batch, span_of(NOTE_ENDED), buffer_span(&target->ending));
}

bool record_steps(struct target *target, struct breakpoints *breakpoints) {
    const struct exact_fault *fault = &target->program->fault;
    tracemill_error *error = target->error;
    struct stepper stepper = {target, breakpoints, .end.target = target};
    if (!end_condition_set(&stepper.end))
        return false;
    if (run_to_start(&stepper)) {
        take_steps(&stepper);
        watch_the_end(&stepper);
    }
    note_ending(&stepper);
    end_condition_free(&stepper.end);
    if (target->program->replay && !target->program->replay->is_done && !error->status)
        return fail(error, TRACEMILL_IO,
                    "the fault's moment did not come under GDB, which follows no child processes");
    if (fault->function && !breakpoints->fault.is_found && !error->status)
        return fail(error, TRACEMILL_USAGE, "no function %s was found for --at", fault->function);
    if (fault->function && !stepper.has_injected && !error->status)
        target_warn(target, "no fault went in, in %s of %s",
                    say_count(breakpoints->fault.calls, "call").text, fault->function);
    return !error->status;
}
