#include "analysis/filter_parts.h"

static struct interval window_from(const struct filter_options *options, uint64_t origin) {
    struct time_bound since = options->since;
    struct time_bound until = options->until;
    return (struct interval){
        since.given ? saturating_add(since.ns, since.relative ? origin : 0) : 0,
        until.given ? saturating_add(until.ns, until.relative ? origin : 0) : UNKNOWN};
}

static void start_input(struct filter *filter, uint32_t input) {
    filter->input = input;
    filter->knows_window = !filter_is_relative(filter);
    filter->window = filter->knows_window ? window_from(filter->options, 0) : ALL_TIME;
    filter_forget_calls(filter);
}

void filter_open(struct filter *filter, const struct filter_options *options) {
    *filter = (struct filter){.options = options};
    filter->active = options->threads.count || options->function || options->since.given ||
                     options->until.given || options->no_idle || options->thread_roots ||
                     options->excluded.count || options->has_cpu || options->crashed;
    stack_matcher_open(&filter->wanted, &options->function, options->function != NULL);
    stack_matcher_open(&filter->excluded, options->excluded.items, options->excluded.count);
    idleness_open(&filter->idleness, &options->idle_rules);
    start_input(filter, 0);
}

/* False unless the event is a sample, in a thread that has an id. */
static bool place_sample(struct dump_clock *clock, uint32_t input, const struct event *event,
                         struct sample_run *run) {
    const struct detail *detail = event->detail;
    if (detail->type != TRACEMILL_SAMPLE || !detail->thread || detail->thread->tid == UNKNOWN)
        return false;
    *run = dump_clock_place(clock, (struct sample_run){input, detail->thread->tid, event->time_ns,
                                                       detail->period_ns, event->count});
    return true;
}

void filter_survey(struct filter *filter, const struct batch *batch) {
    if (filter->options->threads.count || filter->options->thread_roots)
        filter_survey_threads(filter, batch);
    VECTOR_EACH (event, &batch->events) {
        const struct wait *wait = detail_wait(event->detail);
        struct sample_run run;
        if (place_sample(&filter->survey_clock, batch->input, event, &run) && wait &&
            wait->holder != UNKNOWN)
            holds_add(&filter->holds, run, wait->holder);
    }
}

static bool crash_is_wanted(struct filter *filter, const struct detail *detail) {
    filter->tally.has_seen_crash |= (detail->flags & DETAIL_CRASHED) != 0;
    return !filter->options->crashed || detail->flags & DETAIL_CRASHED ||
           detail->type == TRACEMILL_SIGNAL;
}

static bool cpu_is_wanted(struct filter *filter, const struct detail *detail) {
    bool has_cpu = detail->flags & DETAIL_HAS_CPU;
    bool is_wanted = has_cpu && detail->cpu == filter->options->cpu;
    filter->tally.has_seen_cpu |= has_cpu;
    filter->tally.has_seen_wanted_cpu |= is_wanted;
    return !filter->options->has_cpu || is_wanted ||
           (!has_cpu && detail->type == TRACEMILL_COUNTER);
}

static struct idle_tally *idle_tally_for(struct filter *filter, const struct detail *sample) {
    struct filter_tally *tally = &filter->tally;
    const char *name = idle_place(&filter->idleness, filter->batch->tables, sample);
    const char *place = pool_add_text(&tally->idle_names, pool_span(name));
    return POOL_ENTRY(&tally->idle_places, struct idle_tally, place);
}

static struct filter_verdict judge(struct filter *filter, const struct detail *detail) {
    const struct tables *tables = filter->batch->tables;
    struct filter_verdict verdict = {.known = true, .matches = true};
    const struct detail *rooted = filter_add_root(filter, detail); /* a pattern may name the root */
    const struct stack *stack = rooted ? rooted->stack : NULL;
    bool has_functions = stack || detail->type == TRACEMILL_SAMPLE;
    if (filter->options->function && detail->type != TRACEMILL_SIGNAL &&
        detail->type != TRACEMILL_COUNTER)
        verdict.matches = has_functions && stack_matcher_finds(&filter->wanted, tables, stack);
    verdict.is_excluded = has_functions && stack_matcher_finds(&filter->excluded, tables, stack);
    if (filter->options->no_idle && detail->type == TRACEMILL_SAMPLE &&
        judge_idleness(&filter->idleness, tables, detail) != NOT_IDLE)
        verdict.idle = idle_tally_for(filter, detail);
    bool is_crash_wanted = crash_is_wanted(filter, detail);
    if (cpu_is_wanted(filter, detail) && filter_wants_thread(filter, detail) && is_crash_wanted)
        verdict.detail = rooted;
    return verdict;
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
                       struct filter_verdict verdict) {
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
        struct filter_verdict *verdict =
            CACHED(&filter->verdicts, filter->batch->tables, struct filter_verdict, event->detail);
        if (verdict && !verdict->known)
            *verdict = judge(filter, event->detail);
        clip(filter, &kept);
        filter->tally.events_seen += kept.count;
        if (!verdict || !verdict->detail)
            return;
        kept.detail = verdict->detail;
        if (is_entry_or_exit(kept.detail) ? !filter_take_call(filter, event, *verdict, kept.count)
                                          : !take_plain(&filter->tally, &kept, *verdict))
            return;
        filter->tally.events_kept += kept.count;
    }
    batch_add_as(filter->batch, kept.detail, kept);
}

static const struct detail *as_holder(struct filter *filter, const struct detail *sample) {
    struct tables *tables = filter->batch->tables;
    const struct detail **known = CACHED(&filter->as_holder, tables, const struct detail *, sample);
    if (known && !*known) {
        struct detail marked = *sample;
        marked.flags |= DETAIL_HOLDER;
        *known = tables_detail(tables, &marked);
    }
    return known && *known ? *known : sample;
}

/* A holder's samples are marked, so that they stay known as such if their waiters are dropped. */
static void take_event_of_holders(struct filter *filter, const struct event *event) {
    struct sample_run run;
    if (!place_sample(&filter->clock, filter->input, event, &run)) {
        take_event(filter, event);
        return;
    }
    while (run.count) {
        bool is_holder = false;
        struct event piece = *event;
        piece.time_ns = event_time_at(event, event->count - run.count);
        piece.count = holds_split(&filter->holds, run, &is_holder);
        piece.detail = is_holder ? as_holder(filter, event->detail) : event->detail;
        take_event(filter, &piece);
        run_advance(&run, piece.count);
    }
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
        if (filter->holds.spans.count)
            take_event_of_holders(filter, &filter->events.items[i]);
        else
            take_event(filter, &filter->events.items[i]);
    filter_findings(filter, batch, ends_file);
}

bool filter_finish(const struct filter *filter, const char *input, tracemill_error *error) {
    return filter->has_clock || !filter->has_untimed ||
           fail(error, TRACEMILL_USAGE, "%s: has no clock, so it cannot be cut to a range of time",
                input);
}

void filter_options_free(struct filter_options *options) {
    VECTOR_FREE(&options->threads);
    VECTOR_FREE(&options->excluded);
    VECTOR_FREE(&options->idle_rules.idle);
    VECTOR_FREE(&options->idle_rules.busy);
}

void filter_free(struct filter *filter) {
    filter_forget_calls(filter);
    roster_free(&filter->roster);
    memo_free(&filter->namings);
    pool_free(&filter->wanted_programs);
    memo_free(&filter->wanted_threads);
    batch_free(&filter->waiting);
    holds_free(&filter->holds);
    dump_clock_free(&filter->survey_clock);
    dump_clock_free(&filter->clock);
    cache_free(&filter->as_holder);
    cache_free(&filter->surveyed);
    cache_free(&filter->verdicts);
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
