/* Joins each wait in a call table to what its holder did at that moment, and finds deadlocks. */
#include "analysis/call_table.h"
#include "analysis/holds.h"

enum { LONGEST_CYCLE = 4096 };

/* A time for which a waiter or a holder stayed in one row. */
struct stay {
    struct thread_span span;
    uint64_t period_ns; /* 0 in a dump */
    uint32_t row;
    size_t visitor; /* the last stay, from 1, whose chain of holders led here */
};

struct joining {
    struct call_table *table;
    struct dump_clock clock;
    struct holds holds;
    VECTOR(struct stay) stays;
};

static uint64_t holder_of(const struct call_table *table, uint32_t row) {
    const struct wait *wait = row_context(table, row)->wait;
    return wait ? wait->holder : UNKNOWN;
}

/* False unless the slice is of samples, in a thread that has an id. */
static bool place(struct joining *joining, const struct slice *slice, struct sample_run *run) {
    const struct row_context *context = row_context(joining->table, slice->row);
    if (slice->kind != MEASURE_SAMPLES || !context->thread || context->thread->tid == UNKNOWN)
        return false;
    *run = dump_clock_place(
        &joining->clock, (struct sample_run){context->input, context->thread->tid, slice->start_ns,
                                             slice->duration_ns / slice->amount, slice->amount});
    return true;
}

static void take_waiter(void *context, const struct slice *slice) {
    struct joining *joining = context;
    struct sample_run run;
    if (place(joining, slice, &run) && holder_of(joining->table, slice->row) != UNKNOWN)
        holds_add(&joining->holds, run, holder_of(joining->table, slice->row));
}

static void keep(struct call_table *table, const struct slice *slice) {
    if (table->keeps & KEEP_ORDER)
        call_table_keep_slice(table, *slice);
}

/* Cuts a slice where its thread starts or ceases to hold, since a holder is not idle. */
static void take_holder(void *context, const struct slice *slice) {
    struct joining *joining = context;
    struct call_table *table = joining->table;
    struct sample_run run;
    if (!place(joining, slice, &run)) {
        keep(table, slice);
        return;
    }
    uint64_t period_ns = slice->duration_ns / slice->amount;
    while (run.count) {
        bool is_holder = false;
        struct sample_run head = run;
        head.count = holds_split(&joining->holds, run, &is_holder);
        struct slice piece = {slice->row,
                              slice->kind,
                              slice->start_ns == UNKNOWN ? UNKNOWN : run.time_ns,
                              head.count * period_ns,
                              head.count,
                              slice->weight / slice->amount * head.count};
        if (is_holder && row_context(table, piece.row)->is_idle_unless_holder)
            piece.row = call_table_move_to_busy(table, &piece);
        if (is_holder || holder_of(table, piece.row) != UNKNOWN)
            VECTOR_PUSH(&joining->stays,
                        (struct stay){span_of_run(head), slice->start_ns == UNKNOWN ? 0 : period_ns,
                                      piece.row, 0});
        keep(table, &piece);
        run_advance(&run, head.count);
    }
}

static void merge_stays(struct joining *joining) {
    struct stay *stays = joining->stays.items;
    size_t kept = 0;
    VECTOR_SORT(&joining->stays, thread_span_compare);
    for (size_t i = 0; i < joining->stays.count; i++) {
        struct stay *last = kept ? &stays[kept - 1] : NULL;
        if (last && last->row == stays[i].row &&
            stays[i].span.time.from <= saturating_add(last->span.time.to, last->period_ns / 2))
            last->span.time.to = MAX(last->span.time.to, stays[i].span.time.to);
        else
            stays[kept++] = stays[i];
    }
    joining->stays.count = kept;
}

/* The first stay of a waiter's holder that overlaps the time, or NULL. */
static struct stay *holder_during(const struct joining *joining, const struct stay *waiter,
                                  struct interval time) {
    struct thread_span key = {waiter->span.input, holder_of(joining->table, waiter->row), time};
    size_t place =
        thread_span_search(joining->stays.items, joining->stays.count, sizeof(struct stay), &key);
    struct stay *stay = place < joining->stays.count ? &joining->stays.items[place] : NULL;
    return stay && spans_share_thread(&stay->span, &key) && stay->span.time.from < time.to ? stay
                                                                                           : NULL;
}

static struct interval overlap(struct interval a, struct interval b) {
    return (struct interval){MAX(a.from, b.from), MIN(a.to, b.to)};
}

static struct holding *holding_for(struct call_table *table, const struct stay *waiter,
                                   const struct stay *holder) {
    struct holding_key key = {waiter->row, holder->row};
    return POOL_ENTRY(&table->holdings, struct holding, key);
}

static void add_holdings(struct joining *joining, const struct stay *waiter) {
    struct interval left = waiter->span.time;
    for (const struct stay *holder;
         left.from < left.to && (holder = holder_during(joining, waiter, left));) {
        struct interval shared = overlap(left, holder->span.time);
        struct holding *holding = holding_for(joining->table, waiter, holder);
        if (!holding || shared.to <= shared.from)
            return;
        holding->samples += (double)(shared.to - shared.from) / (double)MAX(waiter->period_ns, 1);
        left.from = shared.to;
    }
}

/*
 * A recorder reads one thread after another, so a cycle in one tick may never have existed.
 * The thread that closes a real one waits for no longer than it lasts: its middle will find it.
 */
static void find_deadlock(struct joining *joining, struct stay *start) {
    size_t visitor = (size_t)(start - joining->stays.items) + 1;
    struct interval shared = start->span.time;
    uint64_t middle = shared.from + (shared.to - shared.from) / 2;
    struct interval moment = {middle, middle + 1};
    struct stay *stay = start;
    for (size_t length = 0; stay && stay->visitor != visitor && length < LONGEST_CYCLE; length++) {
        stay->visitor = visitor;
        shared = overlap(shared, stay->span.time);
        stay = holder_during(joining, stay, moment);
    }
    if (stay != start || shared.to - shared.from <= start->period_ns + start->period_ns / 2)
        return;
    do {
        struct stay *holder = holder_during(joining, stay, moment);
        struct holding *holding = holder ? holding_for(joining->table, stay, holder) : NULL;
        if (!holding)
            return;
        holding->is_deadlock = true;
        stay = holder;
    } while (stay != start);
}

static bool replay(struct joining *joining, void (*visit)(void *, const struct slice *),
                   const struct table_part *part, tracemill_error *error) {
    bool is_done = call_table_replay(joining->table, part, ANY_SLICE, visit, joining, error);
    dump_clock_free(&joining->clock);
    joining->clock = (struct dump_clock){0};
    return is_done;
}

bool call_table_join_holders(struct call_table *table, tracemill_error *error) {
    struct joining joining = {.table = table};
    struct table_part as_kept = table->part;
    as_kept.weighing = BY_VALUE;     /* which leaves each slice the weight that it was given */
    if (table->keeps & KEEP_ORDER) { /* the slices are written anew */
        table->part.slice_bytes.from = as_kept.slice_bytes.to;
        table->slice_clock = 0;
    }
    bool is_done = replay(&joining, take_waiter, &as_kept, error) &&
                   replay(&joining, take_holder, &as_kept, error);
    table->part.slice_bytes.to = spool_size(&table->slices);
    merge_stays(&joining);
    VECTOR_EACH (stay, &joining.stays) {
        if (holder_of(table, stay->row) == UNKNOWN)
            continue;
        add_holdings(&joining, stay);
        find_deadlock(&joining, stay);
    }
    holds_free(&joining.holds);
    VECTOR_FREE(&joining.stays);
    return is_done && memory_check(error);
}
