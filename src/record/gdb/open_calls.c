#include "record/gdb/open_calls.h"

#include <inttypes.h>
#include <stdio.h>

static struct call_stack *stack_over(struct open_calls *calls, uint64_t thread,
                                     struct interval part) {
    VECTOR_EACH (stack, &calls->stacks) {
        if (stack->thread == thread && part.from <= stack->seen.to && part.to >= stack->seen.from)
            return stack;
    }
    return NULL;
}

/* Two calls are on one stack if the addresses between them and their outermost callers overlap. */
struct call_stack *open_calls_stack_of(struct open_calls *calls, uint64_t thread,
                                       const struct return_point *back, bool can_unwind) {
    struct interval part = {back->sp, MAX(back->sp, can_unwind ? back->callers_top : 0)};
    struct call_stack *first = stack_over(calls, thread, ALL_TIME);
    struct call_stack *stack = can_unwind ? stack_over(calls, thread, part) : first;
    if (!stack && can_unwind) {
        part.to = find_stack_top(calls->breakpoints->target, thread, back->sp);
        stack = stack_over(calls, thread, part);
    }
    if (stack) {
        stack->seen =
            (struct interval){MIN(stack->seen.from, part.from), MAX(stack->seen.to, part.to)};
        return stack;
    }
    struct call_stack fresh = {
        .thread = thread, .id = first ? part.to : 0, .seen = part, .has_top = can_unwind};
    VECTOR_PUSH(&calls->stacks, fresh);
    return memory_has_failed() ? NULL : VECTOR_LAST(&calls->stacks);
}

struct call_stack *open_calls_stack_at(struct open_calls *calls, uint64_t thread, uint64_t sp) {
    struct call_stack *stack = stack_over(calls, thread, (struct interval){sp, sp});
    struct call_stack *first = stack_over(calls, thread, ALL_TIME);
    return stack ? stack : first && !first->has_top ? first : NULL;
}

static const struct thread *thread_of(struct target *target, const struct call_stack *stack) {
    const struct thread *own = target_intern_thread(target, stack->thread);
    if (!own || !stack->id)
        return own;
    char name[32];
    snprintf(name, sizeof name, "stack 0x%" PRIx64, stack->id);
    struct tables *tables = &target->writer->tables;
    return tables_thread(tables, &(struct thread){own->pid, stack->id, own->process,
                                                  tables_string(tables, span_of(name))});
}

static void add_event(struct target *target, const struct call_stack *stack,
                      const struct open_call *call, struct detail detail, uint64_t now_ns) {
    struct tables *tables = &target->writer->tables;
    struct frame frame = {.address = call->address, .flags = FRAME_HAS_ADDRESS};
    frame.function = tables_string(tables, span_of(call->function));
    frame.mapping = mi_session_mapping(&target->session, tables, call->address);
    detail.flags = DETAIL_HAS_DEPTH;
    detail.call.depth = (uint32_t)stack->open.count;
    detail.thread = thread_of(target, stack);
    detail.stack = tables_push(tables, &frame, NULL);
    batch_add(&target->writer->batch, &detail, live_run_time(target->run, now_ns));
}

void open_calls_enter(struct open_calls *calls, struct call_stack *stack, struct open_call call,
                      text_list arguments) {
    if (call.back.address && !is_exception_return(call.back.address))
        breakpoints_hold(calls->breakpoints, call.back.address);
    add_event(calls->breakpoints->target, stack, &call,
              (struct detail){.type = TRACEMILL_ENTRY, .call.arguments = arguments}, clock_now());
    VECTOR_PUSH(&stack->open, call);
    calls->count++;
}

static struct open_call close_call(struct open_calls *calls, struct call_stack *stack) {
    struct open_call call =
        stack->open.count ? stack->open.items[--stack->open.count] : (struct open_call){0};
    breakpoints_release(calls->breakpoints, call.back.address);
    calls->count--;
    return call;
}

void open_calls_return(struct open_calls *calls, struct call_stack *stack, struct span result,
                       uint64_t now_ns) {
    struct target *target = calls->breakpoints->target;
    struct detail exit = {.type = TRACEMILL_EXIT,
                          .call.result = tables_string(&target->writer->tables, result)};
    struct open_call call = close_call(calls, stack);
    add_event(target, stack, &call, exit, now_ns);
}

void open_calls_abandon(struct open_calls *calls, struct call_stack *stack, const char *cause) {
    struct target *target = calls->breakpoints->target;
    struct open_call call = close_call(calls, stack);
    struct buffer message = {0};
    buffer_printf(&message, "%.200s was left without a return, %s",
                  call.function ? call.function : "a call", cause);
    struct finding finding = {
        .kind = FINDING_UNBALANCED, .unit = PLACE_NONE, .message = buffer_span(&message)};
    finding = finding_during(finding, live_run_time(target->run, clock_now()), 1);
    finding = finding_in_thread(finding, thread_of(target, stack));
    batch_add_finding(&target->writer->batch, &finding);
    buffer_free(&message);
}

void open_calls_free(struct open_calls *calls) {
    VECTOR_EACH (stack, &calls->stacks)
        VECTOR_FREE(&stack->open);
    VECTOR_FREE(&calls->stacks);
    calls->count = 0;
}
