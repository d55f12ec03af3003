#include "analysis/noise.h"

enum { FEWEST_BLOCKS = 4 };

/* How far these are taken to vary between runs, as a part of their length: a long wait, and all. */
#define WAIT_SPREAD 0.2
#define MACHINE_SPREAD 0.03

struct open_wait {
    const struct thread *thread;
    uint32_t row;
    uint64_t weight, samples;
};

struct measuring {
    struct noise *noise;
    const struct call_table *table;
    const uint32_t *group_of;
    uint32_t first_row;
    bool has_clock;
    uint64_t start, width; /* of a block, in time or in samples */
    uint64_t order, ticks;
    struct pool waits;
    struct pair_table cells; /* a block and a group */
    struct memo weights;
};

static void add_to_block(struct measuring *measuring, uint32_t row, size_t block, double weight) {
    uint32_t group = measuring->group_of[row - measuring->first_row];
    double *sum = group ? MEMO_AT(&measuring->weights, double,
                                  pair_add(&measuring->cells, (uint32_t)block, group))
                        : NULL;
    if (sum)
        *sum += weight;
}

/* One that lasts for the whole run will do so in the next too. */
static void close_wait(struct measuring *measuring, struct open_wait *wait) {
    if (wait->samples > measuring->ticks / measuring->noise->blocks &&
        wait->samples < measuring->ticks - measuring->ticks / 10)
        add_to_block(measuring, wait->row, SQUARED_WAITS,
                     (double)wait->weight * (double)wait->weight);
    wait->weight = wait->samples = 0;
}

static void follow_wait(struct measuring *measuring, const struct slice *slice) {
    const struct row_context *context = row_context(measuring->table, slice->row);
    struct open_wait *wait =
        context->thread ? POOL_ENTRY(&measuring->waits, struct open_wait, context->thread) : NULL;
    if (!wait)
        return;
    if (wait->row != slice->row)
        close_wait(measuring, wait);
    wait->row = slice->row;
    if (context->is_waiting || context->is_idle) {
        wait->weight += slice->weight;
        wait->samples += slice->amount;
    }
}

static void take_slice(void *context, const struct slice *slice) {
    struct measuring *measuring = context;
    if (measuring->has_clock && slice->start_ns == UNKNOWN)
        return;
    size_t last = measuring->noise->blocks - 1;
    uint64_t at = measuring->has_clock ? slice->start_ns - measuring->start : measuring->order;
    uint64_t step = measuring->has_clock ? slice->duration_ns / slice->amount : 1;
    measuring->order += slice->amount;
    for (uint64_t left = slice->amount; left;) {
        size_t block = (size_t)MIN(at / measuring->width, last);
        uint64_t samples = !step || block == last
                               ? left
                               : MIN(left, ((block + 1) * measuring->width - at - 1) / step + 1);
        add_to_block(measuring, slice->row, block,
                     (double)slice->weight / (double)slice->amount * (double)samples);
        left -= samples;
        at += samples * step;
    }
    follow_wait(measuring, slice);
}

/* Folded stacks have no threads and no clock, and their order is that of the alphabet. */
static uint64_t count_ticks(const struct run *run) {
    const struct counts *counts = &run->counts;
    if (counts->has_clock && counts->period_ns && counts->period_ns != UNKNOWN)
        return counts_duration(counts) / counts->period_ns;
    return run->threads || counts->has_clock
               ? counts->events[TRACEMILL_SAMPLE] / MAX(run->threads, 1)
               : 0;
}

bool noise_measure(struct noise *noise, struct call_table *table, const struct run *run,
                   const uint32_t *group_of, tracemill_error *error) {
    const struct counts *counts = &run->counts;
    struct measuring measuring = {noise,
                                  table,
                                  group_of,
                                  run->part.first_row,
                                  counts->has_clock && run->inputs == 1,
                                  counts->first_ns,
                                  .ticks = count_ticks(run)};
    uint64_t length =
        measuring.has_clock ? counts_duration(counts) : counts->events[TRACEMILL_SAMPLE];
    if (measuring.ticks < FEWEST_BLOCKS || !length || run->part.measure != MEASURE_SAMPLES)
        return true;
    noise->blocks = (size_t)MIN(measuring.ticks, MOST_BLOCKS);
    measuring.width = (length - 1) / noise->blocks + 1;
    bool measured =
        call_table_replay(table, &run->part, MEASURE_SAMPLES, take_slice, &measuring, error);
    for (size_t id = 1; id <= pool_count(&measuring.waits); id++)
        close_wait(&measuring, pool_at(&measuring.waits, id));
    for (uint32_t id = 1; id <= pair_count(&measuring.cells); id++) {
        struct pair cell = pair_at(&measuring.cells, id);
        float weight = (float)MEMO_GET(&measuring.weights, double, id);
        VECTOR_PUSH(&noise->cells[cell.scope], (struct noise_cell){cell.item, weight});
        noise->whole.at[cell.scope] += weight;
    }
    pool_free(&measuring.waits);
    pair_table_free(&measuring.cells);
    memo_free(&measuring.weights);
    return measured;
}

static double square(double number) {
    return number * number;
}

double noise_variance(const struct noise *noise, const struct block_series *part) {
    const struct block_series *whole = &noise->whole;
    double own = 0;
    double total = 0;
    for (size_t i = 0; i < noise->blocks; i++) {
        own += part->at[i];
        total += whole->at[i];
    }
    if (total <= 0)
        return 0;
    double share = own / total;
    double steps = 0;
    double last_excess = 0;
    double filled = 0;
    for (size_t i = 0; i < noise->blocks; i++) {
        double excess = part->at[i] - share * whole->at[i];
        if (whole->at[i] <= 0)
            continue;
        steps += filled++ > 0 ? square(excess - last_excess) : 0;
        last_excess = excess;
    }
    double of_blocks = filled > 1 ? steps * filled / (2 * (filled - 1)) : 0;
    double of_waits = square(1 - share) * part->at[SQUARED_WAITS] +
                      square(share) * (whole->at[SQUARED_WAITS] - part->at[SQUARED_WAITS]);
    return (of_blocks + square(WAIT_SPREAD) * of_waits) / square(total) +
           square(MACHINE_SPREAD * share * (1 - share));
}

void noise_free(struct noise *noise) {
    for (size_t block = 0; block < SERIES_LENGTH; block++)
        VECTOR_FREE(&noise->cells[block]);
}
