/* The order of a call table's events, kept on disk, and the time off the CPU that it shows. */
#include "analysis/call_table.h"

#include "base/cursor.h"

enum { LONGEST_SLICE_BYTES = 5 * LONGEST_VARINT, PIECE_BYTES = 16 * KIB };

void call_table_keep_slice(struct call_table *table, struct slice slice) {
    struct buffer *packed = &table->slice;
    packed->size = 0;
    buffer_add_varint(packed, (uint64_t)slice.row * SLICE_KINDS + slice.kind);
    buffer_add_varint(packed, zigzag(slice.start_ns - table->slice_clock));
    buffer_add_varint(packed, slice.duration_ns);
    if (slice.kind != MEASURE_CALL_TIME) { /* whose amount is its duration */
        buffer_add_varint(packed, slice.amount);
        buffer_add_varint(packed, slice.weight);
    }
    table->slice_clock = slice.start_ns + slice.duration_ns;
    spool_add(&table->slices, packed->data, packed->size);
}

void call_table_extend_slice(struct call_table *table, struct slice slice) {
    struct slice *open =
        slice.start_ns == UNKNOWN ? NULL : MEMO_AT(&table->open_slices, struct slice, slice.row);
    if (!open) {
        call_table_keep_slice(table, slice);
    } else if (open->amount && slice.start_ns == open->start_ns + open->duration_ns &&
               slice.duration_ns / slice.amount == open->duration_ns / open->amount) {
        open->duration_ns += slice.duration_ns;
        open->amount += slice.amount;
    } else {
        if (open->amount)
            call_table_keep_slice(table, *open);
        *open = slice;
    }
}

void call_table_close_slices(struct call_table *table) {
    for (size_t row = 0; row < MEMO_COUNT(&table->open_slices, struct slice); row++) {
        const struct slice *open = MEMO_AT(&table->open_slices, struct slice, row);
        if (open && open->amount)
            call_table_keep_slice(table, *open);
    }
    memo_clear(&table->open_slices);
}

static struct slice take_slice(struct cursor *cursor, enum weighing weighing, uint64_t *clock) {
    uint64_t head = cursor_varint(cursor);
    struct slice slice = {(uint32_t)(head / SLICE_KINDS), .kind = head % SLICE_KINDS};
    slice.start_ns = *clock + unzigzag(cursor_varint(cursor));
    slice.duration_ns = cursor_varint(cursor);
    slice.amount = slice.duration_ns;
    if (slice.kind != MEASURE_CALL_TIME) {
        slice.amount = cursor_varint(cursor);
        slice.weight = cursor_varint(cursor);
    }
    if (weighing != BY_VALUE)
        slice.weight = weighing == BY_TIME ? slice.duration_ns : slice.amount;
    *clock = slice.start_ns + slice.duration_ns;
    return slice;
}

bool call_table_replay(struct call_table *table, const struct table_part *part, unsigned kind,
                       void (*visit)(void *context, const struct slice *), void *context,
                       tracemill_error *error) {
    char piece[PIECE_BYTES];
    uint64_t clock = 0;
    for (struct interval left = part->slice_bytes;
         left.from < left.to && !table->slices.failure_errno && !memory_has_failed();) {
        size_t size = spool_read(&table->slices, left.from, piece,
                                 (size_t)MIN(sizeof piece, left.to - left.from));
        size_t spare = left.from + size < left.to ? LONGEST_SLICE_BYTES : 0;
        struct cursor cursor = cursor_over((struct span){piece, size});
        while (cursor.rest.size > spare) {
            struct slice slice = take_slice(&cursor, part->weighing, &clock);
            if (slice.kind == kind || kind == ANY_SLICE)
                visit(context, &slice);
        }
        left.from += size - cursor.rest.size;
    }
    return spool_check(&table->slices, error) && memory_check(error);
}

static int compare_switches(const void *left, const void *right) {
    const struct switch_mark *a = left;
    const struct switch_mark *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->time_ns, b->time_ns);
}

struct off_cpu_pass {
    struct call_table *table;
    size_t next; /* the first mark after the start of the latest slice */
};

/* Slices mostly follow each other with no mark between, so the last answer is tried first. */
static size_t first_mark_after(struct off_cpu_pass *pass, const struct switch_mark *start) {
    const struct switch_mark *marks = pass->table->switches.items;
    size_t count = pass->table->switches.count;
    size_t low = pass->next;
    if ((!low || compare_switches(&marks[low - 1], start) <= 0) &&
        (low == count || compare_switches(&marks[low], start) > 0))
        return low;
    for (low = 0; low < count;) {
        size_t middle = low + (count - low) / 2;
        if (compare_switches(&marks[middle], start) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return pass->next = low;
}

/* A trace may list the scheduler's marks after all the calls, so this takes a second pass. */
static void add_off_cpu_time(void *context, const struct slice *slice) {
    struct off_cpu_pass *pass = context;
    struct call_table *table = pass->table;
    const struct switch_mark *marks = table->switches.items;
    struct switch_mark start = {thread_ids_of(row_context(table, slice->row)->thread).tid,
                                slice->start_ns, false};
    uint64_t end_ns = slice->start_ns + slice->duration_ns;
    uint64_t *off_cpu_ns = MEMO_AT(&table->amounts[AMOUNT_OFF_CPU_NS], uint64_t, slice->row);
    size_t next = first_mark_after(pass, &start);
    for (; off_cpu_ns && next < table->switches.count && marks[next].tid == start.tid; next++) {
        if (next && marks[next - 1].tid == start.tid && marks[next - 1].out && !marks[next].out)
            *off_cpu_ns +=
                MIN(marks[next].time_ns, end_ns) - MAX(marks[next - 1].time_ns, start.time_ns);
        if (marks[next].time_ns >= end_ns)
            break;
    }
}

bool call_table_add_off_cpu_time(struct call_table *table, tracemill_error *error) {
    struct off_cpu_pass pass = {.table = table};
    VECTOR_SORT(&table->switches, compare_switches);
    table->part.has_switches = table->switches.count;
    return table->switches.count ? call_table_replay(table, &table->part, MEASURE_CALL_TIME,
                                                     add_off_cpu_time, &pass, error)
                                 : memory_check(error);
}
