/* Records instructions one at a time, with the commands that a stepping log is made of. */
#include <inttypes.h>

#include "live/gdb/end_condition.h"
#include "live/gdb/registers.h"
#include "readers/gdb/steps.h"
#include "record/gdb/modes.h"

/* How long a remote target that may never end is watched after its last step. */
#define AFTERMATH_NS NS_PER_SECOND

struct stepper {
    struct target *target;
    struct breakpoints *breakpoints;
    struct end_condition end;
    bool has_injected;
};

/* GDB shows a vector register as every type that it could hold. The last is the widest. */
static struct span widest_view(struct span value) {
    struct span last;
    return span_starts(value, "{") && span_split_last(value, " = ", NULL, &last) &&
                   span_take_suffix(&last, "}")
               ? last
               : value;
}

static void list_registers(struct target *target, struct step_tracker *steps, uint64_t thread) {
    struct span text = target_console(target, thread, "info all-registers");
    const struct thread *owner = target_intern_thread(target, thread);
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct span name;
        struct span value;
        if (step_parse_register(line, &name, &value))
            steps_register(steps, &target->writer->batch, owner, name, widest_view(value));
    }
}

static bool show_instruction(struct target *target, struct step_tracker *steps, uint64_t thread) {
    struct span line = target_console(target, thread, "x/i $pc");
    struct frame_text place;
    struct span instruction;
    if (!span_split(line, "\n", &line, NULL) || !step_parse(line, &place, &instruction))
        return false;
    steps_instruction(steps, &target->writer->batch, target_intern_thread(target, thread), &place,
                      instruction, live_run_time(target->run, clock_now()));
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

static void take_steps(struct stepper *stepper) {
    struct target *target = stepper->target;
    uint64_t thread = target->stop.thread;
    uint64_t start_ns = clock_now();
    struct step_tracker steps = {0};
    recording_of(target)->is_provisional = false;
    entry_watch_disarm(&stepper->breakpoints->fault);
    gdb_send(&target->gdb, "-break-delete");
    target_describe(target);
    bool stopped = true;
    while (stopped && recording_of(target)->result->steps < recording_of(target)->plan->steps &&
           show_instruction(target, &steps, thread)) {
        list_registers(target, &steps, thread);
        recording_of(target)->result->steps++;
        stopped = target_step(target, thread);
        if (stopped) {
            inject_if_due(stepper);
            end_condition_is_met(&stepper->end);
        }
    }
    if (stopped)
        list_registers(target, &steps, thread);
    steps_finish(&steps, &target->writer->batch, target_intern_thread(target, thread));
    steps_free(&steps);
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
    target_begin(target);
    if (run_on(&stepper, true)) {
        take_steps(&stepper);
        watch_the_end(&stepper);
    }
    note_ending(&stepper);
    end_condition_free(&stepper.end);
    if (fault->function && !breakpoints->fault.is_found && !error->status)
        return fail(error, TRACEMILL_USAGE, "no function %s was found for --at", fault->function);
    if (fault->function && !stepper.has_injected && !error->status)
        target_warn(target, "no fault went in, in %s of %s",
                    say_count(breakpoints->fault.calls, "call").text, fault->function);
    return !error->status;
}
