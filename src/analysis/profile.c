#include "analysis/profile.h"

#include "base/cursor.h"

enum { LONGEST_STRETCH_BYTES = 4 * 10 };

/* Where the occurrences of a sample or a step count. */
struct known_detail {
    struct profile_row *row;
    uint64_t period_ns;
    enum measure measure;
};

const char *measure_unit(enum measure measure) {
    static const char *const units[MEASURES] = {"samples", "nanoseconds", "steps"};
    return units[measure];
}

static struct profile_row *row_for(struct profile *profile, const struct thread *thread,
                                   const struct stack *stack) {
    struct row_key key = {thread, stack};
    if (!stack)
        key.stack = tables_push(&profile->copier.tables, &(struct frame){0}, NULL);
    return key.stack ? POOL_ENTRY(&profile->rows, struct profile_row, key) : NULL;
}

static void keep_stretch(struct profile *profile, struct stretch stretch) {
    struct buffer *packed = &profile->packed;
    packed->size = 0;
    buffer_add_varint(packed, (uint64_t)pool_id(stretch.row) * MEASURES + stretch.measure);
    buffer_add_varint(packed, zigzag(stretch.start_ns - profile->packed_clock));
    buffer_add_varint(packed, stretch.duration_ns);
    buffer_add_varint(packed, stretch.amount);
    profile->packed_clock = stretch.start_ns + stretch.duration_ns;
    spool_add(&profile->stretches, packed->data, packed->size);
}

bool profile_replay(struct profile *profile, void (*visit)(void *context, const struct stretch *),
                    void *context, tracemill_error *error) {
    if (!memory_check(error) || !spool_check(&profile->stretches, error))
        return false;
    struct input *input = spool_input(&profile->stretches, "a temporary file");
    if (!input)
        return fail_memory(error);
    uint64_t clock = 0;
    for (struct span bytes; (bytes = input_peek(input, LONGEST_STRETCH_BYTES)).size;) {
        struct cursor cursor = cursor_over(bytes);
        uint64_t head = cursor_varint(&cursor);
        struct stretch stretch = {.measure = (enum measure)(head % MEASURES)};
        stretch.start_ns = clock + unzigzag(cursor_varint(&cursor));
        stretch.duration_ns = cursor_varint(&cursor);
        stretch.amount = cursor_varint(&cursor);
        if (cursor.failed)
            break;
        stretch.row = pool_at(&profile->rows, (size_t)(head / MEASURES));
        clock = stretch.start_ns + stretch.duration_ns;
        input_consume(input, bytes.size - cursor.rest.size);
        visit(context, &stretch);
    }
    bool replayed = input_check(input, error) && memory_check(error);
    input_close(input);
    return replayed;
}

static void on_elapse(void *context, const struct call_lane *lane, const struct call *call,
                      uint64_t from_ns) {
    struct profile_row *row = row_for(context, lane->thread, call->stack);
    uint64_t duration = lane->now_ns - from_ns;
    if (!row)
        return;
    row->amounts[MEASURE_CALL_TIME] = saturating_add(row->amounts[MEASURE_CALL_TIME], duration);
    keep_stretch(context, (struct stretch){row, MEASURE_CALL_TIME, from_ns, duration, duration});
}

static void on_leave(void *context, const struct call_lane *lane, const struct call *call,
                     const struct detail *exit) {
    (void)exit;
    struct profile *profile = context;
    struct profile_row *row = row_for(profile, lane->thread, call->stack);
    if (!row)
        return;
    profile->has[MEASURE_CALL_TIME] = true;
    row->calls++;
    row->calls_ns = saturating_add(row->calls_ns, lane->now_ns - call->start_ns);
    row->longest_ns = MAX(row->longest_ns, lane->now_ns - call->start_ns);
}

static void take_mark(struct profile *profile, const struct event *event) {
    const struct detail *mark = event->detail;
    struct span name = pool_span(mark->stack ? mark->stack->frame->function : NULL);
    bool out = span_starts(name, "linux:sched-out");
    if (mark->thread && event->time_ns != UNKNOWN && (out || span_is(name, "linux:sched-in")))
        VECTOR_PUSH(&profile->switches,
                    (struct switch_mark){mark->thread->tid, event->time_ns, out});
}

/* Takes an event that is not a sample or a step, or else learns where its detail counts. */
static void take_unknown(struct profile *profile, const struct event *event,
                         struct known_detail *known) {
    static const struct call_handlers handlers = {.leave = on_leave, .elapse = on_elapse};
    const struct detail *detail = event->detail;
    if (is_entry_or_exit(detail)) {
        profile->calls.handlers = &handlers;
        profile->calls.context = profile;
        profile->calls.copier = &profile->copier;
        calls_take(&profile->calls, event);
    } else if (detail->type == TRACEMILL_MARK) {
        take_mark(profile, event);
    } else if (detail->type == TRACEMILL_SAMPLE || detail->type == TRACEMILL_STEP) {
        known->measure = detail->type == TRACEMILL_SAMPLE ? MEASURE_SAMPLES : MEASURE_STEPS;
        known->period_ns = detail->period_ns;
        known->row = row_for(profile, copy_thread(&profile->copier, detail->thread),
                             copy_stack(&profile->copier, detail->stack));
        profile->has[known->measure] = true;
        profile->lacks_period |= known->measure == MEASURE_SAMPLES && !detail->period_ns;
    }
}

static void post_counts(struct profile *profile) {
    for (size_t id = 0; id < profile->unposted.size / sizeof(uint64_t); id++) {
        uint64_t count = *MEMO_AT(&profile->unposted, uint64_t, id);
        const struct known_detail *known =
            count ? MEMO_AT(&profile->known, struct known_detail, id) : NULL;
        if (!known || !known->row)
            continue;
        known->row->amounts[known->measure] += count;
        known->row->sampled_ns =
            saturating_add(known->row->sampled_ns, saturating_multiply(count, known->period_ns));
    }
    memo_clear(&profile->unposted);
}

/* Says whether the event is a sample or a step. */
static bool take_event(struct profile *profile, const struct event *event) {
    struct known_detail *known = MEMO_AT(&profile->known, struct known_detail, event->detail_id);
    if (known && !known->row)
        take_unknown(profile, event, known);
    if (known && known->row && profile->keeps_order)
        keep_stretch(profile, (struct stretch){known->row, known->measure, event->time_ns,
                                               saturating_multiply(event->count, known->period_ns),
                                               event->count});
    return known && known->row;
}

void profile_add(struct profile *profile, const struct batch *batch) {
    if (profile->known.generation != batch->tables->generation) {
        post_counts(profile);
        memo_follow(&profile->known, batch->tables->generation);
        copier_forget(&profile->copier);
    }
    VECTOR_EACH (event, &batch->events) {
        uint64_t *count = MEMO_AT(&profile->unposted, uint64_t, event->detail_id);
        if (count && ((*count && !profile->keeps_order) || take_event(profile, event)))
            *count += event->count;
    }
}

static int compare_switches(const void *left, const void *right) {
    const struct switch_mark *a = left;
    const struct switch_mark *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->time_ns, b->time_ns);
}

/* A dump lists the scheduler's marks after all the calls, so this takes a second pass. */
static void add_off_cpu_time(void *context, const struct stretch *stretch) {
    const struct profile *profile = context;
    const struct switch_mark *marks = profile->switches.items;
    struct switch_mark start = {thread_key_of(stretch->row->key.thread).tid, stretch->start_ns,
                                false};
    uint64_t end_ns = stretch->start_ns + stretch->duration_ns;
    size_t next = 0;
    for (size_t high = profile->switches.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (compare_switches(&marks[middle], &start) <= 0)
            next = middle + 1;
        else
            high = middle;
    }
    for (; stretch->measure == MEASURE_CALL_TIME && next < profile->switches.count &&
           marks[next].tid == start.tid;
         next++) {
        if (next && marks[next - 1].tid == start.tid && marks[next - 1].out && !marks[next].out)
            stretch->row->off_cpu_ns +=
                MIN(marks[next].time_ns, end_ns) - MAX(marks[next - 1].time_ns, start.time_ns);
        if (marks[next].time_ns >= end_ns)
            break;
    }
}

bool profile_finish(struct profile *profile, tracemill_error *error) {
    post_counts(profile);
    calls_finish(&profile->calls);
    profile->measure = profile->has[MEASURE_SAMPLES]     ? MEASURE_SAMPLES
                       : profile->has[MEASURE_CALL_TIME] ? MEASURE_CALL_TIME
                       : profile->has[MEASURE_STEPS]     ? MEASURE_STEPS
                                                         : MEASURE_SAMPLES;
    for (size_t i = 0; i < profile_row_count(profile); i++)
        profile->total =
            saturating_add(profile->total, profile_weight(profile, profile_row_at(profile, i)));
    VECTOR_SORT(&profile->switches, compare_switches);
    return profile->switches.count ? profile_replay(profile, add_off_cpu_time, profile, error)
                                   : memory_check(error);
}

void profile_free(struct profile *profile) {
    copier_free(&profile->copier);
    pool_free(&profile->rows);
    memo_free(&profile->known);
    memo_free(&profile->unposted);
    calls_free(&profile->calls);
    spool_free(&profile->stretches);
    buffer_free(&profile->packed);
    VECTOR_FREE(&profile->switches);
}
