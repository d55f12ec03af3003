#include "analysis/wobble.h"

enum { FEWEST_BLOCKS = 4 };

/* How far these are taken to vary between runs, as a part of their length: a long wait, and all. */
#define WAIT_SPREAD 0.2
#define MACHINE_SPREAD 0.03

struct open_wait {
    const struct thread *thread;
    const struct profile_row *row;
    uint64_t weight, samples;
};

struct measuring {
    struct wobble *wobble;
    bool has_clock;
    uint64_t start, width; /* of a block, in time or in samples */
    uint64_t order, ticks;
    struct pool waits;
};

static void add_to_block(struct wobble *wobble, const struct profile_row *row, size_t block,
                         double weight) {
    struct course *course = MEMO(&wobble->by_row, struct course, row);
    if (course)
        course->blocks[block] += (float)weight;
}

/* One that lasts for the whole run will do so in the next too. */
static void close_wait(struct measuring *measuring, struct open_wait *wait) {
    bool is_long = wait->samples > measuring->ticks / measuring->wobble->blocks &&
                   wait->samples < measuring->ticks - measuring->ticks / 10;
    struct course *course =
        is_long ? MEMO(&measuring->wobble->by_row, struct course, wait->row) : NULL;
    if (course)
        course->squared_waits += (float)wait->weight * (float)wait->weight;
    wait->weight = wait->samples = 0;
}

static void follow_wait(struct measuring *measuring, const struct stretch *stretch) {
    const struct profile_row *row = stretch->row;
    struct open_wait *wait =
        row->key.thread ? POOL_ENTRY(&measuring->waits, struct open_wait, row->key.thread) : NULL;
    if (!wait)
        return;
    if (wait->row != row)
        close_wait(measuring, wait);
    wait->row = row;
    if (row->key.is_waiting || row->key.is_idle) {
        wait->weight += stretch->weight;
        wait->samples += stretch->amount;
    }
}

static void take_stretch(void *context, const struct stretch *stretch) {
    struct measuring *measuring = context;
    if (stretch->measure != MEASURE_SAMPLES ||
        (measuring->has_clock && stretch->start_ns == UNKNOWN))
        return;
    size_t last = measuring->wobble->blocks - 1;
    uint64_t at = measuring->has_clock ? stretch->start_ns - measuring->start : measuring->order;
    uint64_t step = measuring->has_clock ? stretch->duration_ns / stretch->amount : 1;
    measuring->order += stretch->amount;
    for (uint64_t left = stretch->amount; left;) {
        size_t block = (size_t)MIN(at / measuring->width, last);
        uint64_t samples = !step || block == last
                               ? left
                               : MIN(left, ((block + 1) * measuring->width - at - 1) / step + 1);
        add_to_block(measuring->wobble, stretch->row, block,
                     (double)stretch->weight / (double)stretch->amount * (double)samples);
        left -= samples;
        at += samples * step;
    }
    follow_wait(measuring, stretch);
}

/* Folded stacks have no threads and no clock, and their order is that of the alphabet. */
static uint64_t count_ticks(const struct run *run) {
    const struct counts *counts = &run->summary.all;
    size_t threads = pool_count(&run->summary.threads);
    if (counts->has_clock && counts->period_ns && counts->period_ns != UNKNOWN)
        return counts_duration(counts) / counts->period_ns;
    return threads || counts->has_clock ? counts->events[TRACEMILL_SAMPLE] / MAX(threads, 1) : 0;
}

bool wobble_measure(struct wobble *wobble, struct run *run, tracemill_error *error) {
    const struct counts *counts = &run->summary.all;
    struct measuring measuring = {wobble,
                                  counts->has_clock && pool_count(&run->summary.inputs) == 1,
                                  counts->first_ns, .ticks = count_ticks(run)};
    uint64_t length =
        measuring.has_clock ? counts_duration(counts) : counts->events[TRACEMILL_SAMPLE];
    if (measuring.ticks < FEWEST_BLOCKS || !length || run->profile.measure != MEASURE_SAMPLES)
        return true;
    wobble->blocks = (size_t)MIN(measuring.ticks, MOST_BLOCKS);
    measuring.width = (length - 1) / wobble->blocks + 1;
    bool measured = profile_replay(&run->profile, take_stretch, &measuring, error);
    for (size_t id = 1; id <= pool_count(&measuring.waits); id++)
        close_wait(&measuring, pool_at(&measuring.waits, id));
    for (size_t id = 0; id < MEMO_COUNT(&wobble->by_row, struct course); id++)
        course_add(&wobble->whole, MEMO_AT(&wobble->by_row, struct course, id));
    pool_free(&measuring.waits);
    return measured;
}

void course_add(struct course *sum, const struct course *part) {
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        sum->blocks[i] += part->blocks[i];
    sum->squared_waits += part->squared_waits;
}

static double square(double number) {
    return number * number;
}

double wobble_variance(const struct wobble *wobble, const struct course *part) {
    const struct course *whole = &wobble->whole;
    double own = 0;
    double total = 0;
    for (size_t i = 0; i < wobble->blocks; i++) {
        own += part->blocks[i];
        total += whole->blocks[i];
    }
    if (total <= 0)
        return 0;
    double share = own / total;
    double steps = 0;
    double last_excess = 0;
    double filled = 0;
    for (size_t i = 0; i < wobble->blocks; i++) {
        double excess = part->blocks[i] - share * whole->blocks[i];
        if (whole->blocks[i] <= 0)
            continue;
        steps += filled++ > 0 ? square(excess - last_excess) : 0;
        last_excess = excess;
    }
    double of_blocks = filled > 1 ? steps * filled / (2 * (filled - 1)) : 0;
    double of_waits = square(1 - share) * part->squared_waits +
                      square(share) * (whole->squared_waits - part->squared_waits);
    return (of_blocks + square(WAIT_SPREAD) * of_waits) / square(total) +
           square(MACHINE_SPREAD * share * (1 - share));
}

void wobble_free(struct wobble *wobble) {
    memo_free(&wobble->by_row);
}
