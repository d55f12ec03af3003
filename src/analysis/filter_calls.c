/* Keeps entries and exits in pairs, whatever the filter takes from between them. */
#include "analysis/filter_parts.h"

#include "analysis/calls.h"

/* A call that is open. Its entry may have to be made up again, at the start of the window. */
struct held_call {
    const struct frame *frame; /* in the filter's own tables */
    uint32_t depth;
    bool wanted, excluded, shown;
};

struct caller {
    struct thread_ids ids;
    VECTOR(struct held_call) open;
    size_t settled; /* of the outermost calls, this many are shown if they are wanted */
};

/* Makes up the entry or the exit of a call that crosses an edge of the window. */
static void add_edge(struct filter *filter, const struct held_call *call, unsigned type,
                     const struct thread *thread) {
    struct tables *tables = filter->batch->tables;
    struct detail detail = {
        .type = (uint16_t)type,
        .flags = DETAIL_HAS_DEPTH,
        .thread = thread,
        .stack = tables_stack(tables, tables_import_frame(tables, call->frame), NULL),
        .call.depth = call->depth};
    const struct detail *interned = tables_detail(tables, &detail);
    batch_add_event(filter->batch, interned ? filter_add_root(filter, interned) : NULL,
                    type == TRACEMILL_ENTRY ? filter->window.from : filter->window.to, 1);
    filter->tally.events_kept++;
}

static void cross_edges(struct filter *filter, struct caller *caller, const struct event *event) {
    const struct held_call *top = VECTOR_LAST(&caller->open);
    if (event->time_ns == UNKNOWN || event->time_ns < filter->window.from || !top)
        return;
    if ((top->wanted && !top->shown) || top->excluded) {
        for (; caller->settled < caller->open.count; caller->settled++) {
            struct held_call *call = &caller->open.items[caller->settled];
            if (call->wanted && !call->shown)
                add_edge(filter, call, TRACEMILL_ENTRY, event->detail->thread);
            call->shown = call->wanted;
        }
    }
    while (event->time_ns >= filter->window.to && caller->open.count) {
        const struct held_call *call = &caller->open.items[--caller->open.count];
        if (call->shown)
            add_edge(filter, call, TRACEMILL_EXIT, event->detail->thread);
    }
}

/* A call passes if it matches, or if it is made from one that does. So too for exclusion. */
bool filter_take_call(struct filter *filter, const struct event *event,
                      struct filter_verdict verdict, bool in_window) {
    const struct detail *detail = event->detail;
    struct thread_ids ids = thread_ids_of(detail->thread);
    struct caller *caller = POOL_ENTRY(&filter->callers, struct caller, ids);
    if (!caller)
        return false;
    cross_edges(filter, caller, event);
    const struct held_call *top = NULL;
    while ((top = VECTOR_LAST(&caller->open)) && top->depth >= detail->call.depth)
        caller->open.count--;
    caller->settled = MIN(caller->settled, caller->open.count);
    struct held_call call = {.depth = detail->call.depth,
                             .excluded = verdict.is_excluded || (top && top->excluded)};
    call.wanted = !call.excluded && (verdict.matches || (top && top->wanted));
    call.shown = call.wanted && in_window;
    bool is_past = filter->window.to != UNKNOWN && event->time_ns >= filter->window.to;
    if (detail->type == TRACEMILL_ENTRY && detail->stack && !is_past) {
        call.frame = tables_import_frame(&filter->held, detail->stack->frame);
        VECTOR_PUSH(&caller->open, call);
    }
    return call.shown;
}

void filter_forget_calls(struct filter *filter) {
    for (size_t id = 1; id <= pool_count(&filter->callers); id++)
        VECTOR_FREE(&((struct caller *)pool_at(&filter->callers, id))->open);
    pool_free(&filter->callers);
    tables_free(&filter->held);
}
