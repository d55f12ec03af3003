#include "exporters/html/grid.h"

#include <zlib.h>

#include "analysis/filter.h"

/* Together these keep a page under 5 MB. */
enum {
    MOST_NODES = 30000,
    MOST_ROWS = 40000,
    MOST_THREADS = 200,
    MOST_NAME_BYTES = 1200 * KIB,
    MOST_CELLS = 2000000,
    MOST_CELL_BYTES = 1800 * KIB,
    MOST_BUCKETS = 600,
};

struct thread_weight {
    const struct thread *thread;
    uint64_t weight;
    uint32_t place;
};

struct filling {
    struct grid *grid;
    enum measure measure;
    uint64_t order;
    uint64_t *cells;
};

static int heaviest_node_first(const void *left, const void *right) {
    const struct tree_node *a = RANKED(struct tree_node, left);
    const struct tree_node *b = RANKED(struct tree_node, right);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(pool_id(a), pool_id(b));
}

static int heaviest_thread_first(const void *left, const void *right) {
    const struct thread_weight *a = RANKED(struct thread_weight, left);
    const struct thread_weight *b = RANKED(struct thread_weight, right);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

uint32_t grid_node_place(struct grid *grid, const struct tree_node *node) {
    const uint32_t *place = node->key.parent ? MEMO(&grid->node_places, uint32_t, node) : NULL;
    return place && *place <= grid->nodes.count ? *place : 0;
}

/* What a name takes as JSON, where a few characters take six bytes each. */
static size_t name_bytes(const char *name) {
    size_t bytes = pool_key_size(name) + 3;
    for (; name && *name; name++)
        bytes += (uint8_t)*name < 0x20 || strchr("<\"\\", *name) ? 5 : 0;
    return bytes;
}

/* A parent is at least as heavy as its children, so the heaviest nodes form a tree. */
static void choose_nodes(struct grid *grid, const struct function_table *table) {
    grid->nodes = rank_entries(&table->nodes, heaviest_node_first);
    struct memo named = {0};
    size_t bytes = 0;
    size_t kept = 0;
    for (; kept < MIN(grid->nodes.count, MOST_NODES); kept++) {
        const struct tree_node *node = grid->nodes.items[kept];
        const struct function *function = node->key.function;
        bool *is_named = MEMO(&named, bool, function);
        uint32_t *place = MEMO(&grid->node_places, uint32_t, node);
        if (is_named && !*is_named)
            bytes += name_bytes(function->name) + name_bytes(function->module);
        if (!is_named || !place || !node->total || bytes > MOST_NAME_BYTES)
            break;
        *is_named = true;
        *place = (uint32_t)kept + 1;
    }
    grid->nodes.count = kept;
    memo_free(&named);
}

static void choose_threads(struct grid *grid, const struct profile *profile, struct pool *weights) {
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        struct thread_weight *tally =
            row->weight ? POOL_ENTRY(weights, struct thread_weight, row->key.thread) : NULL;
        if (tally)
            tally->weight += row->weight;
    }
    struct ranking ranked = rank_entries(weights, heaviest_thread_first);
    for (size_t i = 0; i < ranked.count; i++) {
        struct thread_weight *tally = (struct thread_weight *)ranked.items[i];
        tally->place = (uint32_t)MIN(i, MOST_THREADS);
        if (i < MOST_THREADS)
            VECTOR_PUSH(&grid->threads, tally->thread);
    }
    grid->has_other_threads = ranked.count > MOST_THREADS;
    VECTOR_FREE(&ranked);
}

static void assign_rows(struct grid *grid, struct function_table *table,
                        const struct pool *weights) {
    pool_free(&grid->rows);
    for (size_t i = 0; i < profile_row_count(table->profile); i++) {
        const struct profile_row *row = profile_row_at(table->profile, i);
        const struct thread_weight *tally = pool_find(weights, &row->key.thread, sizeof(void *));
        const struct tree_node *node = row->weight ? tree_node_of(table, row->key.stack) : NULL;
        uint32_t *row_of = MEMO(&grid->row_of, uint32_t, row);
        if (!tally || !node || !row_of)
            continue;
        struct grid_key key = {.thread = tally->place};
        key.idle =
            sample_is_idle(&(struct detail){.thread = row->key.thread, .stack = row->key.stack});
        for (; node->key.parent && !(key.node = grid_node_place(grid, node));
             node = node->key.parent)
            key.lumped = true;
        *row_of = pool_id(POOL_ENTRY(&grid->rows, struct grid_row, key));
    }
}

static void find_axis(void *context, const struct stretch *stretch) {
    struct filling *filling = context;
    struct grid *grid = filling->grid;
    if (stretch->measure != filling->measure)
        return;
    grid->has_clock &= stretch->start_ns != UNKNOWN;
    grid->start = MIN(grid->start, stretch->start_ns);
    grid->end = MAX(grid->end, saturating_add(stretch->start_ns, MAX(stretch->duration_ns, 1)));
    if (stretch->measure == MEASURE_SAMPLES)
        grid->period_ns = MAX(grid->period_ns, stretch->duration_ns / stretch->amount);
}

/* The units of a stretch are evenly spaced, and each goes to the bucket that it starts in. */
static void fill(void *context, const struct stretch *stretch) {
    struct filling *filling = context;
    struct grid *grid = filling->grid;
    const uint32_t *row = MEMO(&grid->row_of, uint32_t, stretch->row);
    if (stretch->measure != filling->measure || !row || !*row)
        return;
    uint64_t at = grid->has_clock ? stretch->start_ns - grid->start : filling->order;
    uint64_t unit_weight = stretch->weight / stretch->amount;
    uint64_t step = grid->has_clock ? stretch->duration_ns / stretch->amount : unit_weight;
    filling->order += stretch->weight;
    for (uint64_t left = stretch->amount; left;) {
        uint64_t bucket = MIN(at / grid->width, grid->buckets - 1);
        bool is_last = !step || bucket == grid->buckets - 1;
        uint64_t units =
            is_last ? left : MIN(left, ((bucket + 1) * grid->width - at - 1) / step + 1);
        filling->cells[(*row - 1) * grid->buckets + bucket] += units * unit_weight;
        left -= units;
        at += units * step;
    }
}

static bool fill_cells(struct grid *grid, struct profile *profile, size_t buckets,
                       tracemill_error *error) {
    uint64_t unit = MAX(grid->period_ns, 1); /* whole periods, or the load would show stripes */
    uint64_t span = grid->end - grid->start;
    grid->width = saturating_multiply((span - 1) / unit / buckets + 1, unit);
    grid->buckets = (size_t)((span - 1) / grid->width + 1);
    size_t count = pool_count(&grid->rows) * grid->buckets;
    struct filling filling = {grid, profile->measure, 0, memory_new(count, sizeof(uint64_t))};
    bool filled =
        filling.cells ? profile_replay(profile, fill, &filling, error) : fail_memory(error);
    struct buffer varints = {0};
    for (size_t i = 0; filled && i < count; i++)
        buffer_add_varint(&varints, filling.cells[i]);
    free(filling.cells);
    uLongf size = compressBound(varints.size);
    grid->cells.size = 0;
    if (buffer_reserve(&grid->cells, size) &&
        compress((Bytef *)grid->cells.data, &size, (const Bytef *)buffer_span(&varints).data,
                 varints.size) == Z_OK)
        grid->cells.size = size;
    else
        memory_note_failure();
    buffer_free(&varints);
    return filled && memory_check(error);
}

bool grid_build(struct grid *grid, struct function_table *table, tracemill_error *error) {
    struct profile *profile = table->profile;
    struct pool weights = {0};
    choose_nodes(grid, table);
    choose_threads(grid, profile, &weights);
    assign_rows(grid, table, &weights);
    while (pool_count(&grid->rows) > MOST_ROWS) {
        grid->nodes.count /= 2;
        assign_rows(grid, table, &weights);
    }
    pool_free(&weights);

    grid->has_clock = profile->total;
    grid->start = UNKNOWN;
    if (!profile_replay(profile, find_axis,
                        &(struct filling){.grid = grid, .measure = profile->measure}, error))
        return false;
    if (!grid->has_clock) {
        grid->start = grid->period_ns = 0;
        grid->end = MAX(profile->total, 1);
    }
    if (grid->period_ns) /* or a sample's jitter would decide its bucket */
        grid->start -= grid->start % grid->period_ns;
    size_t buckets = MIN(MOST_BUCKETS, MOST_CELLS / MAX(pool_count(&grid->rows), 1));
    for (; fill_cells(grid, profile, buckets, error); buckets /= 2)
        if (grid->cells.size <= MOST_CELL_BYTES || buckets == 1)
            return true;
    return false;
}

void grid_free(struct grid *grid) {
    VECTOR_FREE(&grid->nodes);
    memo_free(&grid->node_places);
    VECTOR_FREE(&grid->threads);
    pool_free(&grid->rows);
    memo_free(&grid->row_of);
    buffer_free(&grid->cells);
}
