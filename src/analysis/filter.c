#include "analysis/filter.h"

#include "analysis/calls.h"
#include "analysis/names.h"
#include "model/label.h"

struct verdict {
    const struct detail *detail; /* what passes in its place; NULL if nothing does */
    bool known, matches, is_excluded;
    struct idle_tally *idle; /* set if it is to be dropped as idle */
};

/* A call that is open. Its entry may have to be made up again, at the start of the window. */
struct held_call {
    const struct frame *frame; /* in the filter's own tables */
    uint32_t depth;
    bool wanted, excluded, shown;
};

struct rooted_stack {
    struct rooted_key {
        const struct stack *stack;
        const struct frame *root;
    } key;
    const struct stack *result;
};

struct caller {
    struct thread_ids ids;
    VECTOR(struct held_call) open;
    size_t settled; /* of the outermost calls, this many are shown if they are wanted */
};

static struct interval window_from(const struct filter_options *options, uint64_t origin) {
    struct time_bound since = options->since;
    struct time_bound until = options->until;
    return (struct interval){
        since.given ? saturating_add(since.ns, since.relative ? origin : 0) : 0,
        until.given ? saturating_add(until.ns, until.relative ? origin : 0) : UNKNOWN};
}

static void forget_calls(struct filter *filter) {
    for (size_t id = 1; id <= pool_count(&filter->callers); id++)
        VECTOR_FREE(&((struct caller *)pool_at(&filter->callers, id))->open);
    pool_free(&filter->callers);
    tables_free(&filter->held);
}

static void start_input(struct filter *filter, uint32_t input) {
    filter->input = input;
    filter->knows_window = !filter_is_relative(filter);
    filter->window = filter->knows_window ? window_from(filter->options, 0) : ALL_TIME;
    forget_calls(filter);
}

void filter_open(struct filter *filter, const struct filter_options *options) {
    *filter = (struct filter){.options = options};
    filter->active = options->threads.count || options->function || options->since.given ||
                     options->until.given || options->no_idle || options->thread_roots ||
                     options->excluded.count || options->has_cpu;
    if (options->function)
        VECTOR_PUSH(&filter->functions, options->function);
    filter->wanted.patterns = &filter->functions;
    filter->excluded.patterns = &options->excluded;
    idleness_open(&filter->idleness, &options->idle_rules);
    start_input(filter, 0);
}

void filter_survey(struct filter *filter, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        const struct thread *thread = event->detail->thread;
        bool *seen = thread ? CACHED(&filter->surveyed, batch->tables, bool, thread) : NULL;
        if (seen && !*seen && !is_process_change(event->detail))
            *seen = roster_add(&filter->roster, batch->input, thread);
    }
}

static bool is_id_of(const char *pattern, const struct member *member) {
    uint64_t tid = 0;
    return span_to_decimal(span_of(pattern), &tid) && tid == member->thread.tid;
}

static bool alias_matches(const char *pattern, const struct alias *alias) {
    return name_matches(pattern, alias->description->name) ||
           name_matches(pattern, alias->description->process);
}

/* What the names that a thread has had so far come to. */
struct naming {
    const struct alias *latest;
    bool is_wanted, is_wanted_as_any_program;
};

struct wanted_program {
    const struct member *member;
    const char *process;
};

static const struct naming *naming_of(struct filter *filter, const struct member *member) {
    struct naming *naming = MEMO(&filter->namings, struct naming, member);
    if (!naming)
        return NULL;
    for (const struct alias *alias = member->aliases; alias != naming->latest;
         alias = alias->earlier) {
        struct wanted_program key = {member, alias->description->process};
        VECTOR_EACH (pattern, &filter->options->threads) {
            if (!alias_matches(*pattern, alias))
                continue;
            naming->is_wanted = true;
            naming->is_wanted_as_any_program |= !key.process;
            pool_add(&filter->wanted_programs, &key, sizeof key, 0);
        }
    }
    naming->latest = member->aliases;
    return naming;
}

/* Any of its names counts, but not those that it had as another program. */
bool filter_wants_member(struct filter *filter, const struct member *member, const char *process) {
    VECTOR_EACH (pattern, &filter->options->threads) {
        if (member && is_id_of(*pattern, member))
            return true;
    }
    const struct naming *naming = member && member->aliases ? naming_of(filter, member) : NULL;
    if (!naming || !naming->is_wanted)
        return false;
    struct wanted_program key = {member,
                                 tables_import_string(&filter->roster.descriptions, process)};
    return !process || naming->is_wanted_as_any_program ||
           pool_find(&filter->wanted_programs, &key, sizeof key);
}

static bool thread_is_wanted(struct filter *filter, const struct detail *detail) {
    const struct thread *thread = detail->thread;
    if (!filter->options->threads.count || (!thread && detail->type == TRACEMILL_COUNTER))
        return true;
    return thread && filter_wants_member(filter, roster_add(&filter->roster, filter->input, thread),
                                         thread->process);
}

bool filter_has_met_thread(const struct filter *filter, const char *pattern) {
    for (size_t id = 1; id <= pool_count(&filter->roster.members); id++) {
        const struct member *member = pool_at(&filter->roster.members, id);
        if (is_id_of(pattern, member))
            return true;
        for (const struct alias *alias = member->aliases; alias; alias = alias->earlier)
            if (alias_matches(pattern, alias))
                return true;
    }
    return false;
}

static bool cpu_is_wanted(struct filter *filter, const struct detail *detail) {
    bool has_cpu = detail->flags & DETAIL_HAS_CPU;
    bool is_wanted = has_cpu && detail->cpu == filter->options->cpu;
    filter->tally.has_seen_cpu |= has_cpu;
    filter->tally.has_seen_wanted_cpu |= is_wanted;
    return !filter->options->has_cpu || is_wanted ||
           (!has_cpu && detail->type == TRACEMILL_COUNTER);
}

/* Stacks share their callers, so each is put on a root only once. */
static const struct stack *put_on_root(struct filter *filter, const struct stack *stack,
                                       const struct frame *root) {
    struct tables *tables = filter->batch->tables;
    const struct stack *result = tables_stack(tables, root, NULL);
    bool fits = stack->depth < MAX_STACK_DEPTH;
    for (; stack && filter->path.count < MAX_STACK_DEPTH - 1; stack = stack->caller) {
        struct rooted_key key = {stack, root};
        struct rooted_stack *known =
            POOL_ENTRY(cache_pool(&filter->rooted, tables), struct rooted_stack, key);
        if (!known || (fits && known->result)) {
            result = known ? known->result : NULL;
            break;
        }
        VECTOR_PUSH(&filter->path, known);
    }
    while (filter->path.count) {
        struct rooted_stack *next = filter->path.items[--filter->path.count];
        if (!(next->key.stack->frame->flags & FRAME_THREAD))
            result = tables_stack(tables, next->key.stack->frame, result);
        next->result = fits ? result : next->result;
    }
    return result;
}

static const struct detail *with_thread_root(struct filter *filter, const struct detail *detail) {
    struct tables *tables = filter->batch->tables;
    if (!filter->options->thread_roots || !detail->stack || detail->type == TRACEMILL_MARK)
        return detail;
    struct frame root = {.flags = FRAME_THREAD};
    const struct member *member = roster_add(&filter->roster, filter->input, detail->thread);
    root.function =
        tables_string(tables, thread_label(member ? &member->thread : NULL, &filter->scratch));
    struct detail rooted = *detail;
    rooted.stack = put_on_root(filter, detail->stack, tables_frame(tables, &root));
    return tables_detail(tables, &rooted);
}

static struct idle_tally *idle_tally_for(struct filter_tally *tally, const struct detail *sample) {
    const char *place = pool_add_text(&tally->idle_names, pool_span(idle_place(sample)));
    return POOL_ENTRY(&tally->idle_places, struct idle_tally, place);
}

static struct verdict judge(struct filter *filter, const struct detail *detail) {
    const struct tables *tables = filter->batch->tables;
    struct verdict verdict = {.known = true, .matches = true};
    if (filter->options->function && detail->type != TRACEMILL_SIGNAL &&
        detail->type != TRACEMILL_COUNTER)
        verdict.matches = stack_matcher_finds(&filter->wanted, tables, detail->stack);
    verdict.is_excluded = stack_matcher_finds(&filter->excluded, tables, detail->stack);
    if (filter->options->no_idle && detail->type == TRACEMILL_SAMPLE &&
        sample_is_idle(&filter->idleness, tables, detail))
        verdict.idle = idle_tally_for(&filter->tally, detail);
    if (cpu_is_wanted(filter, detail) && thread_is_wanted(filter, detail))
        verdict.detail = with_thread_root(filter, detail);
    return verdict;
}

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
    batch_add_event(filter->batch, interned ? with_thread_root(filter, interned) : NULL,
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
static bool take_call(struct filter *filter, const struct event *event, struct verdict verdict,
                      bool in_window) {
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

static void clip(struct filter *filter, struct event *event) {
    if (!filter->options->since.given && !filter->options->until.given)
        return;
    if (event->time_ns == UNKNOWN) {
        filter->has_untimed = true;
        event->count = 0;
        return;
    }
    if (!filter->knows_window)
        filter->window = window_from(filter->options, event->time_ns);
    filter->has_clock = filter->knows_window = true;
    uint64_t early = event_count_before(event, filter->window.from);
    uint64_t until_end = event_count_before(event, filter->window.to);
    event->time_ns = event_time_at(event, early);
    event->count = until_end - MIN(early, until_end);
}

static bool take_plain(struct filter_tally *tally, const struct event *event,
                       struct verdict verdict) {
    uint64_t samples = event->detail->type == TRACEMILL_SAMPLE ? event->count : 0;
    tally->samples_seen += samples;
    if (!verdict.matches || verdict.is_excluded)
        return false;
    tally->samples_judged += samples;
    if (verdict.idle) {
        verdict.idle->samples += samples;
        tally->samples_idle += samples;
    }
    return event->count && !verdict.idle;
}

static void take_event(struct filter *filter, const struct event *event) {
    struct event kept = *event;
    if (!is_process_change(event->detail)) {
        struct verdict *verdict =
            CACHED(&filter->verdicts, filter->batch->tables, struct verdict, event->detail);
        if (verdict && !verdict->known)
            *verdict = judge(filter, event->detail);
        clip(filter, &kept);
        filter->tally.events_seen += kept.count;
        if (!verdict || !verdict->detail)
            return;
        kept.detail = verdict->detail;
        if (is_entry_or_exit(kept.detail) ? !take_call(filter, event, *verdict, kept.count)
                                          : !take_plain(&filter->tally, &kept, *verdict))
            return;
        filter->tally.events_kept += kept.count;
    }
    batch_add_as(filter->batch, kept.detail, kept);
}

void filter_apply(struct filter *filter, struct batch *batch, bool ends_file) {
    size_t count = batch->events.count;
    if (!filter->active || !VECTOR_RESERVE(&filter->events, count))
        return;
    filter->batch = batch;
    if (batch->input != filter->input)
        start_input(filter, batch->input);
    if (count)
        memcpy(filter->events.items, batch->events.items, count * sizeof(struct event));
    batch->events.count = 0;
    for (size_t i = 0; i < count; i++)
        take_event(filter, &filter->events.items[i]);
    filter_findings(filter, batch, ends_file);
}

bool filter_finish(const struct filter *filter, const char *input, tracemill_error *error) {
    return filter->has_clock || !filter->has_untimed ||
           fail(error, TRACEMILL_USAGE, "%s: has no clock, so it cannot be cut to a range of time",
                input);
}

void filter_free(struct filter *filter) {
    forget_calls(filter);
    roster_free(&filter->roster);
    memo_free(&filter->namings);
    pool_free(&filter->wanted_programs);
    memo_free(&filter->wanted_threads);
    batch_free(&filter->waiting);
    cache_free(&filter->surveyed);
    cache_free(&filter->verdicts);
    VECTOR_FREE(&filter->functions);
    stack_matcher_free(&filter->wanted);
    stack_matcher_free(&filter->excluded);
    idleness_free(&filter->idleness);
    pool_free(&filter->tally.idle_names);
    pool_free(&filter->tally.idle_places);
    VECTOR_FREE(&filter->events);
    cache_free(&filter->rooted);
    VECTOR_FREE(&filter->path);
    buffer_free(&filter->scratch);
}
