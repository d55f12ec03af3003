/* The order of a profile's events, kept on disk, and the time off the CPU that it shows. */
#include "analysis/profile.h"

#include "base/cursor.h"

enum { LONGEST_STRETCH_BYTES = 5 * LONGEST_VARINT };

void profile_keep_stretch(struct profile *profile, struct stretch stretch) {
    struct buffer *packed = &profile->packed;
    packed->size = 0;
    buffer_add_varint(packed, (uint64_t)pool_id(stretch.row) * MEASURES + stretch.measure);
    buffer_add_varint(packed, zigzag(stretch.start_ns - profile->packed_clock));
    buffer_add_varint(packed, stretch.duration_ns);
    buffer_add_varint(packed, stretch.amount);
    buffer_add_varint(packed, stretch.weight);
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
        stretch.weight = cursor_varint(&cursor);
        if (profile->weighing != BY_VALUE)
            stretch.weight = profile->weighing == BY_TIME ? stretch.duration_ns : stretch.amount;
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

void profile_take_mark(struct profile *profile, const struct event *event) {
    const struct detail *mark = event->detail;
    struct span name = pool_span(mark->stack ? mark->stack->frame->function : NULL);
    bool out = span_starts(name, "linux:sched-out");
    if (mark->thread && event->time_ns != UNKNOWN && (out || span_is(name, "linux:sched-in")))
        VECTOR_PUSH(&profile->switches,
                    (struct switch_mark){mark->thread->tid, event->time_ns, out});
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
    struct switch_mark start = {thread_ids_of(stretch->row->key.thread).tid, stretch->start_ns,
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

bool profile_add_off_cpu_time(struct profile *profile, tracemill_error *error) {
    VECTOR_SORT(&profile->switches, compare_switches);
    return profile->switches.count ? profile_replay(profile, add_off_cpu_time, profile, error)
                                   : memory_check(error);
}
