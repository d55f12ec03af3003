#include "analysis/calls.h"

static void leave(struct call_tracker *tracker, struct call_lane *lane, const struct detail *exit) {
    const struct call *call = &lane->open.items[--lane->open.count];
    if (tracker->handlers->leave)
        tracker->handlers->leave(tracker->context, lane, call, exit);
}

static void enter(struct call_tracker *tracker, struct call_lane *lane, const struct batch *batch,
                  const struct detail *entry) {
    const struct call *caller = VECTOR_LAST(&lane->open);
    struct call call = {
        .number = ++tracker->entries, .start_ns = lane->now_ns, .depth = entry->call.depth};
    /* Only an outermost call keeps the root that a filter gave it. */
    call.stack =
        caller ? stack_table_add_next_call(tracker->stacks, batch->tables,
                                           entry->stack ? entry->stack->frame : NULL, caller->stack)
               : stack_table_add(tracker->stacks, batch->tables, entry->stack);
    if (!call.stack || !VECTOR_RESERVE(&lane->open, lane->open.count + 1))
        return;
    lane->open.items[lane->open.count++] = call;
    if (tracker->handlers->enter)
        tracker->handlers->enter(tracker->context, lane, &call, entry);
}

static struct call_lane *lane_of(struct call_tracker *tracker, const struct thread *thread) {
    if (tracker->last_lane && tracker->last_lane->thread == thread)
        return tracker->last_lane;
    struct call_lane *lane = POOL_ENTRY(&tracker->lanes, struct call_lane, thread);
    if (lane && !lane->number)
        lane->number = ++tracker->lanes_numbered;
    return tracker->last_lane = lane;
}

void calls_take(struct call_tracker *tracker, const struct batch *batch,
                const struct event *event) {
    const struct detail *detail = event->detail;
    if (batch->input != tracker->input)
        calls_finish(tracker);
    tracker->input = batch->input;
    const struct thread *thread = roster_thread(tracker->roster, batch, detail->thread);
    struct call_lane *lane = lane_of(tracker, thread);
    if (!lane)
        return;
    uint64_t from_ns = lane->now_ns;
    if (event->time_ns != UNKNOWN && (event->time_ns > from_ns || !lane->open.count))
        lane->now_ns = event->time_ns;
    struct call *top = VECTOR_LAST(&lane->open);
    if (top)
        top->self_ns += lane->now_ns - from_ns;
    if (top && lane->now_ns > from_ns && tracker->handlers->elapse)
        tracker->handlers->elapse(tracker->context, lane, top, from_ns);

    bool is_exit = detail->type == TRACEMILL_EXIT;
    while ((top = VECTOR_LAST(&lane->open)) && top->depth >= detail->call.depth)
        leave(tracker, lane, is_exit && top->depth == detail->call.depth ? detail : NULL);
    if (!is_exit)
        enter(tracker, lane, batch, detail);
}

void calls_finish(struct call_tracker *tracker) {
    for (size_t id = 1; id <= pool_count(&tracker->lanes); id++)
        for (struct call_lane *lane = pool_at(&tracker->lanes, id); lane->open.count;)
            leave(tracker, lane, NULL);
    calls_free(tracker); /* or each input would go through the threads of all before it */
}

void calls_free(struct call_tracker *tracker) {
    for (size_t id = 1; id <= pool_count(&tracker->lanes); id++)
        VECTOR_FREE(&((struct call_lane *)pool_at(&tracker->lanes, id))->open);
    pool_free(&tracker->lanes);
    tracker->last_lane = NULL;
}
