#include "exporters/html/spans.h"

#include "exporters/html/packed_table.h"

/* So that the page can weigh them all at each move of the mouse. */
enum { MOST_SPANS = 700000, MOST_CELLS = 4000000, MOST_BUCKETS = 4096 };

/* `count` units of one weight, `step` apart. */
struct timed_span {
    uint32_t lane, row;
    uint64_t start, count, step, weight;
};

struct gathering {
    struct page_rows *page;
    struct axis *axis;
    VECTOR(struct timed_span) spans;
    struct memo latest; /* for each lane, its last span's place from 1 */
    uint64_t *cells;    /* by row, and then by bucket */
    size_t buckets, stride;
    uint64_t grain;
};

static bool span_of_slice(struct gathering *gathering, const struct slice *slice,
                          struct timed_span *span) {
    struct placing placing = axis_place(gathering->axis, gathering->page->tree->table, slice);
    const struct page_row *row = page_row_of(gathering->page, slice->row);
    if (row)
        *span = (struct timed_span){row->lane,     pool_id(row) - 1, placing.start,
                                    slice->amount, placing.step,     slice->weight / slice->amount};
    return row;
}

static void keep_exactly(void *context, const struct slice *slice) {
    struct gathering *gathering = context;
    struct timed_span span;
    size_t *latest = gathering->spans.count <= MOST_SPANS && span_of_slice(gathering, slice, &span)
                         ? MEMO_AT(&gathering->latest, size_t, span.lane)
                         : NULL;
    if (!latest)
        return;
    struct timed_span none = {0}, *last = *latest ? &gathering->spans.items[*latest - 1] : &none;
    bool is_call = slice->kind == MEASURE_CALL_TIME; /* two in a row stay two */
    if (*latest && !is_call && last->row == span.row && last->step == span.step &&
        last->weight == span.weight && last->start + last->count * last->step == span.start) {
        last->count += span.count;
        return;
    }
    VECTOR_PUSH(&gathering->spans, span);
    *latest = gathering->spans.count;
}

/* Each unit goes to the bucket that it starts in. */
static void keep_in_buckets(void *context, const struct slice *slice) {
    struct gathering *gathering = context;
    struct timed_span span;
    if (!span_of_slice(gathering, slice, &span))
        return;
    while (span.count) {
        uint64_t bucket = MIN(span.start / gathering->grain, gathering->buckets - 1);
        bool is_last = !span.step || bucket == gathering->buckets - 1;
        uint64_t units =
            is_last ? span.count
                    : MIN(span.count,
                          ((bucket + 1) * gathering->grain - span.start - 1) / span.step + 1);
        gathering->cells[span.row * gathering->stride + bucket] += units * span.weight;
        span.count -= units;
        span.start += units * span.step;
    }
}

static void widen_buckets(struct gathering *gathering) {
    for (size_t row = 0; row < pool_count(&gathering->page->rows); row++) {
        uint64_t *cells = gathering->cells + row * gathering->stride;
        for (size_t i = 0; i < gathering->buckets; i += 2)
            cells[i / 2] = cells[i] + (i + 1 < gathering->buckets ? cells[i + 1] : 0);
    }
    gathering->buckets = (gathering->buckets + 1) / 2;
    gathering->grain = saturating_multiply(gathering->grain, 2);
}

static void list_cells(struct gathering *gathering) {
    gathering->spans.count = 0;
    for (uint32_t id = 0;
         id < pool_count(&gathering->page->rows) && gathering->spans.count <= MOST_SPANS; id++) {
        const struct page_row *row = pool_at(&gathering->page->rows, id + 1);
        for (size_t i = 0; i < gathering->buckets; i++) {
            uint64_t weight = gathering->cells[id * gathering->stride + i];
            if (weight)
                VECTOR_PUSH(&gathering->spans,
                            (struct timed_span){row->lane, id, i * gathering->grain, 1, 0, weight});
        }
    }
}

static int compare_spans(const void *left, const void *right) {
    const struct timed_span *a = left;
    const struct timed_span *b = right;
    if (a->lane != b->lane)
        return COMPARE(a->lane, b->lane);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->row, b->row);
}

/* False, with nothing added, if they do not fit. Rows and starts are differences from the last. */
static bool try_to_add(struct json *json, struct gathering *gathering, size_t room) {
    if (gathering->spans.count > MOST_SPANS)
        return false;
    struct json before = *json;
    size_t size = json->out->size;
    struct packed_table packed = {0};
    struct timed_span last = {0};
    VECTOR_SORT(&gathering->spans, compare_spans);
    VECTOR_EACH (span, &gathering->spans) {
        PACKED_ADD(&packed, (uint64_t)span->row - last.row,
                   span->start - (last.start + last.count * last.step), span->count, span->step,
                   span->weight);
        last = *span;
    }
    json_number(json, "grain", gathering->grain);
    json_packed(json, "spans", "row start count step weight", &packed);
    if (json->out->size - size <= room)
        return true;
    *json = before;
    json->out->size = size;
    return false;
}

static bool replay(struct gathering *gathering, void (*visit)(void *, const struct slice *),
                   tracemill_error *error) {
    struct call_table *table = gathering->page->tree->table;
    return call_table_replay(table, &table->part, table->part.measure, visit, gathering, error);
}

static bool fill_buckets(struct gathering *gathering, tracemill_error *error) {
    const struct call_table *table = gathering->page->tree->table;
    const struct axis *axis = gathering->axis;
    size_t rows = MAX(pool_count(&gathering->page->rows), 1);
    uint64_t unit = MAX(axis->period, 1); /* whole periods, or the load would show stripes */
    uint64_t last = MAX(axis->end, 1) - 1;
    gathering->grain =
        saturating_multiply(last / unit / MIN(MOST_BUCKETS, MOST_CELLS / rows) + 1, unit);
    gathering->stride = gathering->buckets = (size_t)(last / gathering->grain + 1);
    if (!(gathering->cells = memory_new(rows * gathering->buckets, sizeof(uint64_t))))
        return fail_memory(error);
    for (uint32_t id = 1; !axis->kind && id <= pair_count(&table->rows); id++) {
        const struct page_row *row = page_row_of(gathering->page, id);
        if (row)
            gathering->cells[pool_id(row) - 1] += row_weight(table, id);
    }
    axis_rewind(gathering->axis);
    return !axis->kind || replay(gathering, keep_in_buckets, error);
}

static bool add_in_buckets(struct json *json, struct gathering *gathering, size_t room,
                           tracemill_error *error) {
    if (!fill_buckets(gathering, error))
        return false;
    for (list_cells(gathering);
         !try_to_add(json, gathering, gathering->buckets > 1 ? room : SIZE_MAX);
         list_cells(gathering))
        widen_buckets(gathering);
    return true;
}

bool json_spans(struct json *json, struct page_rows *page, struct axis *axis, size_t room,
                tracemill_error *error) {
    struct gathering gathering = {page, .axis = axis};
    axis_rewind(axis);
    bool is_added = !axis->kind || replay(&gathering, keep_exactly, error);
    if (is_added && !(axis->kind && try_to_add(json, &gathering, room)))
        is_added = add_in_buckets(json, &gathering, room, error);
    VECTOR_FREE(&gathering.spans);
    memo_free(&gathering.latest);
    free(gathering.cells);
    return is_added;
}
