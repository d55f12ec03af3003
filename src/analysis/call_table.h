/*
 * A trace reduced to totals. Report, diff, the page and every export of totals are groupings of it.
 *
 * A row is a stack in a context, such as a thread. Columns say what each row amounts to, and one
 * of them is chosen as its weight.
 */
#pragma once

#include "analysis/calls.h"
#include "analysis/idle.h"
#include "base/json.h"
#include "base/warnings.h"
#include "io/spool.h"

/* What shares are shares of. */
enum measure { MEASURE_SAMPLES, MEASURE_CALL_TIME, MEASURE_STEPS, MEASURES };

/* The first are the measures. A row's call time is that of its innermost call itself. */
enum amount {
    AMOUNT_SAMPLED_NS = MEASURES,
    AMOUNT_CALLS,
    AMOUNT_CALLS_NS,
    AMOUNT_LONGEST_NS,
    AMOUNT_OFF_CPU_NS, /* the part of its call time in which its thread was scheduled out */
    AMOUNT_WEIGHT,
    AMOUNTS
};

/* What a table keeps beside stacks. Each costs time and memory. */
enum {
    KEEP_THREADS = 1, /* and inputs */
    KEEP_STATES = 2,
    KEEP_LABELS = 4,
    KEEP_ORDER = 8, /* for call_table_replay() */
};

/* Hashed as bytes. What the table does not keep is 0. */
struct row_context {
    const struct thread *thread;
    text_list labels;
    const struct wait *wait; /* or NULL */
    uint16_t is_idle, is_idle_unless_holder;
    uint16_t is_waiting, is_running, is_queued;
    uint16_t unused;
    uint32_t input;
};

/* One of the things that samples measure. */
struct quantity {
    struct quantity_key {
        const char *name, *unit;
    } key;
    struct memo sums; /* an int64_t for each row */
};

/* What each sample counts for. */
enum weighing { BY_COUNT, BY_TIME, BY_VALUE };

/* The rows of one trace, and what their weights are. A comparison has several in one table. */
struct table_part {
    uint32_t first_row, end_row;
    struct interval slice_bytes;

    bool has[MEASURES];
    uint64_t period_ns;
    bool lacks_period, periods_differ;
    bool lacks_values;              /* some sample has none */
    bool lacks_state;               /* some sample does not say whether its thread ran */
    bool omits_off_cpu;             /* there were samples that the value "cpu" leaves out */
    bool has_holders;               /* some wait names one */
    bool has_switches;              /* off-CPU time is known */
    const char *default_value;      /* as the source names it */
    const struct quantity *counted; /* what samples that have values weigh by */
    double squared_values;          /* their sum over the samples, like the next */
    double squared_periods;

    /* Set at its end. */
    enum measure measure;
    enum weighing weighing;
    bool is_cpu_time; /* the weights are time on a processor, as was asked */
    uint64_t total, events[MEASURES];
};

/* The scheduler took a thread off the CPU, or put it back. */
struct switch_mark {
    uint64_t tid, time_ns;
    bool out;
};

/* One row's thread waited for another's. */
struct holding {
    struct holding_key {
        uint32_t waiter_row, holder_row;
    } key;
    double samples;   /* of the waiter, in the time that they shared */
    bool is_deadlock; /* it was part of a cycle */
};

/* A signal, or a sample of a thread that crashed. */
struct crash_mark {
    uint32_t input;
    uint32_t stack; /* 0 for a signal */
    const struct thread *thread;
    const char *signal;
    bool is_partial;
};

struct call_table {
    unsigned keeps;
    const char *asked_value; /* a quantity, "samples", "time", "cpu", "calls", "steps" or NULL */
    bool asks_cpu;
    bool omits_queued; /* its owner may set this before the first batch */

    struct stack_table stacks;
    struct roster roster;
    struct pool contexts;
    struct pair_table rows; /* from 1: a context and a stack */
    struct memo amounts[AMOUNTS];
    struct pool quantities;
    struct pool waits, holdings;           /* if it keeps states, like the next */
    VECTOR(struct crash_mark) crash_marks; /* in the order of the trace */
    struct spool slices;
    struct table_part part; /* the last one */

    /* For reading. */
    uint32_t first_input; /* of the part */
    uint32_t last_input;
    struct idleness idleness;
    struct cache of_details, of_quantities;
    struct memo
        pending; /* counts by detail, not yet in their rows: small enough to stay in cache */
    struct call_tracker calls;
    struct memo rows_of_calls; /* by stack: the row that it had last */
    VECTOR(struct switch_mark) switches;
    struct memo open_slices; /* by row */
    struct buffer slice;
    uint64_t slice_clock;
};

/* An open table must not move. The value and the rules may be NULL. */
void call_table_open(struct call_table *table, enum precision precision, unsigned keeps,
                     const char *value, const struct idle_rules *rules);

void call_table_add(struct call_table *table, const struct batch *batch);

/* Weighs the rows. Fails if they lack the value that was asked for, and says what is left out. */
bool call_table_end_part(struct call_table *table, struct warnings *warnings,
                         tracemill_error *error);

/* For a further trace. The table must keep threads. */
void call_table_start_part(struct call_table *table);

/* Frees what only reading needs. */
void call_table_end_reading(struct call_table *table);

static inline bool call_table_finish(struct call_table *table, struct warnings *warnings,
                                     tracemill_error *error) {
    bool is_weighed = call_table_end_part(table, warnings, error);
    call_table_end_reading(table);
    return is_weighed;
}

void call_table_free(struct call_table *table);

struct slice;

/* Moves some samples of an idle row to one that is not. Returns the row that they are then in. */
uint32_t call_table_move_to_busy(struct call_table *table, const struct slice *samples);

#define EACH_ROW(row, part) for (uint32_t row = (part)->first_row; (row) < (part)->end_row; (row)++)

static inline uint32_t row_stack(const struct call_table *table, uint32_t row) {
    return pair_at(&table->rows, row).item;
}

static inline const struct row_context *row_context(const struct call_table *table, uint32_t row) {
    return pool_at(&table->contexts, pair_at(&table->rows, row).scope);
}

/* Of a measure or an amount. */
static inline uint64_t row_amount(const struct call_table *table, uint32_t row, unsigned amount) {
    return MEMO_GET(&table->amounts[amount], uint64_t, row);
}

static inline uint64_t row_weight(const struct call_table *table, uint32_t row) {
    return row_amount(table, row, AMOUNT_WEIGHT);
}

static inline int64_t row_value(const struct quantity *quantity, uint32_t row) {
    return MEMO_GET(&quantity->sums, int64_t, row);
}

/* Whether a row has a place in a table of the part's measure. A call may take no time. */
static inline bool row_is_shown(const struct call_table *table, const struct table_part *part,
                                uint32_t row) {
    return row_weight(table, row) ||
           (part->measure == MEASURE_CALL_TIME && row_amount(table, row, AMOUNT_CALLS));
}

/* weighing.c */

extern const char *const measure_nouns[MEASURES];

/* Whether a value of samples is their time on a processor. */
bool is_cpu_quantity(const char *name, const char *unit);

bool part_weigh(struct call_table *table, struct warnings *warnings, tracemill_error *error);

/* Has a part that has ended count its samples, in place of its calls or steps. */
void part_weigh_samples(struct call_table *table, struct table_part *part);

/* Whether every weight stands for a known time. */
static inline bool part_has_time(const struct table_part *part) {
    return part->measure == MEASURE_CALL_TIME ||
           (part->measure == MEASURE_SAMPLES && part->has[MEASURE_SAMPLES] && !part->lacks_period);
}

/* Whether the weights are the trace's own nanoseconds, and not a value or a count. */
static inline bool part_weighs_time(const struct table_part *part) {
    return part->measure == MEASURE_CALL_TIME || part->weighing == BY_TIME;
}

/* "samples", "nanoseconds", "steps", or the unit of a value, and failing that its name. */
const char *part_unit(const struct table_part *part);

/* The value that the weights are: one of the samples' own, "cpu", or NULL. */
const char *part_value(const struct table_part *part);

/* Adds the JSON members that say what the weights are, and their total. */
void json_weights(struct json *json, const struct table_part *part, uint64_t total);

/* How many samples of equal weight would say as much as the part's do. */
double part_effective_samples(const struct call_table *table, const struct table_part *part);

/* slices.c */

/* Beside those of a measure, there is a slice for each whole call. */
enum { SLICE_CALL = MEASURES, SLICE_KINDS, ANY_SLICE };

/* A time in which one row's stack was running. */
struct slice {
    uint32_t row;
    unsigned kind;
    uint64_t start_ns; /* or UNKNOWN */
    uint64_t duration_ns, amount;
    uint64_t weight; /* its amount, as the part weighs it */
};

void call_table_keep_slice(struct call_table *table, struct slice slice);

/* The same where order does not matter: samples that go on from their row's last are joined. */
void call_table_extend_slice(struct call_table *table, struct slice slice);
void call_table_close_slices(struct call_table *table);

/* Visits a part's slices of one kind, in the order of the trace. */
bool call_table_replay(struct call_table *table, const struct table_part *part, unsigned kind,
                       void (*visit)(void *context, const struct slice *), void *context,
                       tracemill_error *error);

bool call_table_add_off_cpu_time(struct call_table *table, tracemill_error *error);

/* holders.c */

/* Finds the holdings of the part that is ending. Its holders' samples then are not idle. */
bool call_table_join_holders(struct call_table *table, tracemill_error *error);
