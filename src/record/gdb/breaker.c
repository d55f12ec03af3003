/* Records calls with a breakpoint on each function, and one at each place that it returns to. */
#include <inttypes.h>

#include "record/gdb/handler_exits.h"
#include "record/gdb/modes.h"
#include "record/gdb/open_calls.h"
#include "record/gdb/values.h"

enum {
    LONGEST_JUMP = 2000,        /* in instructions */
    MOST_JUMP_BYTES = 64 * KIB, /* of stack that longjmp itself may use */
    MOST_POPPED_BYTES = 64,
};

struct breaker {
    struct target *target;
    struct breakpoints *breakpoints;
    struct open_calls calls;
    struct handler_exits exits;
    struct convention convention;
    struct pool results;
    struct buffer expression;
    bool is_full;
};

struct known_result {
    uint64_t address;
    const char *expression;
    bool is_known;
};

static void abandon_below(struct breaker *breaker, struct call_stack *stack, uint64_t sp,
                          const char *cause) {
    while (stack->open.count && stack->open.items[stack->open.count - 1].back.sp <= sp)
        open_calls_abandon(&breaker->calls, stack, cause);
}

/* The caller may find its arguments popped too. */
static bool returns_to(const struct open_call *call, uint64_t address, uint64_t sp) {
    return is_exception_return(address)
               ? is_exception_return(call->back.address) && call->back.sp == sp
               : call->back.address == address && sp - call->back.sp <= MOST_POPPED_BYTES;
}

static void finish_call(struct breaker *breaker, struct call_stack *stack,
                        const struct stop *stop) {
    struct target *target = breaker->target;
    const struct open_call *call = &stack->open.items[stack->open.count - 1];
    open_calls_return(&breaker->calls, stack,
                      call->result ? target_evaluate(target, stop->thread, 0, "%s", call->result)
                                   : span_of(""),
                      stop->time_ns);
}

/* Several calls end at once if each left by a tail call to the next. */
static void take_return(struct breaker *breaker, const struct stop *stop, uint64_t address,
                        uint64_t sp) {
    VECTOR_EACH (stack, &breaker->calls.stacks) {
        size_t depth = stack->thread == stop->thread ? stack->open.count : 0;
        while (depth && !returns_to(&stack->open.items[depth - 1], address, sp))
            depth--;
        if (!depth)
            continue;
        uint64_t own_sp = stack->open.items[depth - 1].back.sp;
        while (stack->open.count > depth)
            open_calls_abandon(&breaker->calls, stack, "as by an exception");
        for (const struct open_call *call; (call = VECTOR_LAST(&stack->open)) &&
                                           call->back.sp == own_sp &&
                                           returns_to(call, address, sp);)
            finish_call(breaker, stack, stop);
        return;
    }
}

static const char *result_of(struct breaker *breaker, const struct stop *stop) {
    struct target *target = breaker->target;
    struct known_result *known = POOL_ENTRY(&breaker->results, struct known_result, stop->address);
    if (known && !known->is_known &&
        find_result(target, stop->thread, &breaker->convention, &breaker->expression))
        known->expression =
            pool_add_text(&target->session.names, buffer_span(&breaker->expression));
    if (known)
        known->is_known = true;
    return known ? known->expression : NULL;
}

/*
 * Drops the calls that a new one shows to be over. False if it is no new one: a function that
 * starts with a loop comes by its breakpoint again, in the same frame. Only a tail call shares
 * that.
 */
static bool make_way(struct breaker *breaker, struct call_stack *stack,
                     const struct open_call *call) {
    abandon_below(breaker, stack, call->back.sp - 1, "as by an exception");
    const struct open_call *last = VECTOR_LAST(&stack->open);
    if (!last || last->back.sp != call->back.sp || !call->back.address)
        return true;
    if (last->back.address != call->back.address)
        abandon_below(breaker, stack, call->back.sp, "as by an exception");
    return last->back.address != call->back.address || last->address != call->address;
}

static const struct frame *read_frame(struct target *target, uint64_t thread) {
    gdb_send(&target->gdb, "-stack-info-frame --thread %" PRIu64, thread);
    return mi_session_frame(&target->session, &target->writer->tables,
                            mi_find(target_answer(target, target->gdb.sent), "frame"));
}

static void take_entry(struct breaker *breaker, const struct stop *stop, struct site site) {
    struct target *target = breaker->target;
    const struct frame *frame = read_frame(target, stop->thread);
    const char *own_name = frame ? frame->function : NULL;
    struct open_call call = {.address = stop->address};
    call.function = site.has_function ? recording_of(target)->plan->functions.items[site.function]
                                      : pool_add_text(&target->session.names, pool_span(own_name));
    bool returns = find_return(target, stop->thread, &call.back);
    call.back.address = returns ? call.back.address : 0;
    struct call_stack *stack =
        open_calls_stack_of(&breaker->calls, stop->thread, &call.back, own_name);
    if (!stack || !target_is_there(target) || !make_way(breaker, stack, &call))
        return;
    breaker->is_full =
        recording_of(target)->result->calls == recording_of(target)->plan->most_calls;
    if (breaker->is_full)
        return;
    if (returns && frame && frame->file)
        call.result = result_of(breaker, stop);
    if (is_exception_return(call.back.address))
        handler_exits_find(&breaker->exits, breaker->breakpoints, stop->address);
    open_calls_enter(&breaker->calls, stack, call, read_arguments(target, stop->thread, frame));
    recording_of(target)->result->calls++;
    recording_of(target)->is_provisional = false;
    breaker->breakpoints->functions.items[site.function].is_called = true;
    if (returns)
        return;
    open_calls_return(&breaker->calls, stack, span_of(""), clock_now());
    target_warn(target, "some calls of %s are inlined; they are counted, but take no time",
                call.function && *call.function ? call.function : "the function");
}

/* Ends the calls that are deeper than where the thread now is. Other stacks only wait. */
static void take_landing(struct breaker *breaker, uint64_t thread, uint64_t sp, const char *cause) {
    struct call_stack *stack = open_calls_stack_at(&breaker->calls, thread, sp);
    if (stack)
        abandon_below(breaker, stack, sp, cause);
}

/* Where a jump leads is hidden, so the thread is stepped until its stack pointer is there. */
static void take_jump(struct breaker *breaker, uint64_t thread) {
    struct target *target = breaker->target;
    struct return_point back;
    uint64_t start = 0;
    find_return(target, thread, &back);
    target_register(target, thread, 0, "sp", &start);
    uint64_t sp = start;
    for (int steps = 0; steps < LONGEST_JUMP && target_step_alone(target, thread); steps++)
        if (!target_register(target, thread, 0, "sp", &sp) || sp >= MAX(back.sp, start + 1) ||
            sp + MOST_JUMP_BYTES < start)
            break;
    take_landing(breaker, thread, sp, "by longjmp");
}

static void take_breakpoint(struct breaker *breaker, const struct stop *stop) {
    struct target *target = breaker->target;
    struct site site = breakpoints_site(breaker->breakpoints, stop->address);
    struct return_point back;
    uint64_t sp = 0;
    if (breakpoints_is_held(breaker->breakpoints, stop->address) && breaker->calls.count &&
        target_register(target, stop->thread, 0, "sp", &sp))
        take_return(breaker, stop, stop->address, sp);
    if (site.roles & SITE_CATCH && breaker->calls.count && find_return(target, stop->thread, &back))
        take_landing(breaker, stop->thread, back.sp, "by an exception");
    if (site.roles & SITE_ENTRY)
        take_entry(breaker, stop, site);
    if (handler_is_returning(&breaker->exits, breaker->breakpoints, stop, &sp))
        take_return(breaker, stop, UINT32_MAX, sp);
    if (site.roles & SITE_JUMP && breaker->calls.count)
        take_jump(breaker, stop->thread);
}

static void take_exec(struct breaker *breaker) {
    VECTOR_EACH (stack, &breaker->calls.stacks)
        abandon_below(breaker, stack, UNKNOWN, "by exec");
    open_calls_free(&breaker->calls);
    pool_free(&breaker->results);
    breaker->convention = convention_of(breaker->target);
}

void record_calls(struct target *target, struct breakpoints *breakpoints) {
    struct breaker breaker = {.target = target,
                              .breakpoints = breakpoints,
                              .calls.breakpoints = breakpoints,
                              .convention = convention_of(target)};
    gdb_send(&target->gdb, "-gdb-set backtrace past-main on");
    target_begin(target);
    while (breakpoints_await(breakpoints)) {
        struct stop stop = target->stop;
        if (stop.cause == STOPPED_AT_EXEC)
            take_exec(&breaker);
        else
            take_breakpoint(&breaker, &stop);
        recording_of(target)->result->paused_ns += clock_now() - stop.time_ns;
        if (breaker.is_full ||
            (recording_of(target)->result->calls == recording_of(target)->plan->most_calls &&
             !breaker.calls.count))
            break;
        target_resume(target);
    }
    open_calls_free(&breaker.calls);
    handler_exits_free(&breaker.exits);
    pool_free(&breaker.results);
    buffer_free(&breaker.expression);
}
