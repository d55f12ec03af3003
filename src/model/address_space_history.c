/*
 * What held an address at a time. The ends of all segments cut the addresses into cells, which are
 * the leaves of a binary tree. A segment is filed under the few nodes that just cover it, so a
 * lookup meets each segment of an address once, on its way from that cell to the root.
 */
#include "base/memo.h"
#include "model/address_space.h"

/* What is loaded, of a node's segments, from a time on. Until they are summed, it is a change. */
struct moment {
    uint64_t time_ns;
    size_t node;
    uint32_t loaded;
    uint32_t ids; /* their exclusive or, which for one is its own */
};

/* The segments that ever held some addresses. */
struct holders {
    size_t count;
    const struct segment *first; /* to be loaded */
    bool is_tied;                /* another was loaded at that time */
};

struct node {
    struct holders holders;
    size_t first_moment, moment_count;
};

struct index {
    VECTOR(uint64_t) edges; /* cell i is from edge i on, and is node `edges.count + i` */
    struct node *nodes;     /* the parent of node i is i / 2 */
    VECTOR(struct moment) moments;
};

struct named_segments {
    segment_list segments;
    struct index index;
};

struct space_history {
    struct named_segments all;
    struct pool names;
    struct memo by_name;
};

static uint64_t first_load(const struct segment *segment) {
    return segment->lifetimes.items[0].from;
}

static void add_holders(struct holders *sum, struct holders part) {
    if (!part.first)
        return;
    if (!sum->first || first_load(part.first) < first_load(sum->first))
        *sum = (struct holders){sum->count, part.first, part.is_tied};
    else
        sum->is_tied |= first_load(part.first) == first_load(sum->first);
    sum->count += part.count;
}

static void file_under(struct index *index, size_t node, const struct segment *segment) {
    uint32_t id = pool_id(segment);
    add_holders(&index->nodes[node].holders, (struct holders){1, segment, false});
    VECTOR_EACH (life, &segment->lifetimes) {
        VECTOR_PUSH(&index->moments, (struct moment){life->from, node, 1, id});
        if (life->to != UNKNOWN)
            VECTOR_PUSH(&index->moments, (struct moment){life->to, node, (uint32_t)-1, id});
    }
}

/* The address must not be below all edges. */
static size_t cell_of(const struct index *index, uint64_t address) {
    return index->edges.count + VECTOR_COUNT_UP_TO(&index->edges, address) - 1;
}

static void file_segment(struct index *index, const struct segment *segment) {
    size_t end = cell_of(index, segment->to);
    for (size_t start = cell_of(index, segment->from); start < end; start /= 2, end /= 2) {
        if (start % 2)
            file_under(index, start++, segment);
        if (end % 2)
            file_under(index, --end, segment);
    }
}

static int compare_edges(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void find_edges(struct index *index, const segment_list *segments) {
    VECTOR_EACH (segment, segments) {
        VECTOR_PUSH(&index->edges, (*segment)->from);
        VECTOR_PUSH(&index->edges, (*segment)->to);
    }
    VECTOR_SORT(&index->edges, compare_edges);
    size_t kept = 0;
    VECTOR_EACH (edge, &index->edges) {
        if (!kept || *edge != index->edges.items[kept - 1])
            index->edges.items[kept++] = *edge;
    }
    index->edges.count = kept;
}

static int compare_moments(const void *left, const void *right) {
    const struct moment *a = left;
    const struct moment *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->time_ns, b->time_ns);
}

static void sum_moments(struct index *index) {
    VECTOR_SORT(&index->moments, compare_moments);
    VECTOR_EACH (moment, &index->moments) {
        struct node *node = &index->nodes[moment->node];
        if (!node->moment_count++) {
            node->first_moment = (size_t)(moment - index->moments.items);
            continue;
        }
        moment->loaded += moment[-1].loaded;
        moment->ids ^= moment[-1].ids;
    }
}

/* NULL if there is no memory. */
static const struct index *index_of(struct named_segments *named) {
    struct index *index = &named->index;
    if (memory_has_failed())
        return NULL;
    if (index->nodes)
        return index;
    find_edges(index, &named->segments);
    index->nodes = memory_new(2 * index->edges.count, sizeof *index->nodes);
    for (size_t i = 0; i < named->segments.count && !memory_has_failed(); i++)
        file_segment(index, named->segments.items[i]);
    if (memory_has_failed())
        return NULL;
    sum_moments(index);
    return index;
}

static struct space_history *history_of(struct address_space *space) {
    if (space->history || !(space->history = memory_new(1, sizeof *space->history)))
        return space->history;
    for (size_t id = 1; id <= pool_count(&space->segments); id++) {
        struct segment *segment = pool_at(&space->segments, id);
        if (segment->lifetimes.count)
            VECTOR_PUSH(&space->history->all.segments, segment);
    }
    return space->history;
}

static struct named_segments *segments_named(struct space_history *history, const char *module) {
    bool is_grouped = pool_count(&history->names);
    for (size_t i = 0; !is_grouped && i < history->all.segments.count; i++) {
        struct segment *segment = history->all.segments.items[i];
        const char *name = pool_add_text(&history->names, span_of(segment_name(segment)));
        struct named_segments *named = MEMO(&history->by_name, struct named_segments, name);
        if (!name || !named)
            return NULL;
        VECTOR_PUSH(&named->segments, segment);
    }
    const char *name = pool_find(&history->names, module, strlen(module));
    return name ? MEMO(&history->by_name, struct named_segments, name) : NULL;
}

/* Also shrinks `valid` to the span around the time in which that does not change. */
static struct moment moment_at(const struct index *index, const struct node *node, uint64_t time_ns,
                               struct interval *valid) {
    if (time_ns == UNKNOWN) {
        valid->from = UNKNOWN;
        return (struct moment){0};
    }
    const struct moment *moments = index->moments.items + node->first_moment;
    size_t past = vector_count_up_to(moments, node->moment_count, sizeof *moments, time_ns);
    struct moment latest = past ? moments[past - 1] : (struct moment){0};
    valid->from = MAX(valid->from, latest.time_ns);
    if (past < node->moment_count)
        valid->to = MIN(valid->to, moments[past].time_ns);
    return latest;
}

const struct segment *address_space_find(struct address_space *space, uint64_t address,
                                         uint64_t time_ns, const char *module,
                                         struct interval *valid) {
    struct space_history *history = space->root ? history_of(space) : NULL;
    struct named_segments *named = !history ? NULL
                                   : module ? segments_named(history, module)
                                            : &history->all;
    const struct index *index = named ? index_of(named) : NULL;
    if (!index || !index->edges.count || address < index->edges.items[0])
        return NULL;
    struct holders holders = {0};
    struct moment now = {0};
    for (size_t at = cell_of(index, address); at; at /= 2) {
        const struct node *node = &index->nodes[at];
        if (!node->holders.count)
            continue;
        struct moment moment = moment_at(index, node, time_ns, valid);
        add_holders(&holders, node->holders);
        now.loaded += moment.loaded;
        now.ids ^= moment.ids;
    }
    if (now.loaded)
        return now.loaded == 1 ? pool_at(&space->segments, now.ids) : NULL;
    if (!holders.first || (space->is_exact && time_ns != UNKNOWN))
        return NULL;
    /* Code that was loaded before profiling began is reported late. */
    bool precedes_all = time_ns < first_load(holders.first) && !holders.is_tied;
    return holders.count == 1 || precedes_all ? holders.first : NULL;
}

static void named_segments_free(struct named_segments *named) {
    VECTOR_FREE(&named->segments);
    VECTOR_FREE(&named->index.edges);
    VECTOR_FREE(&named->index.moments);
    free(named->index.nodes);
}

void address_space_drop_history(struct address_space *space) {
    struct space_history *history = space->history;
    if (!history)
        return;
    named_segments_free(&history->all);
    for (size_t id = 0; id < MEMO_COUNT(&history->by_name, struct named_segments); id++)
        named_segments_free(MEMO_AT(&history->by_name, struct named_segments, id));
    pool_free(&history->names);
    memo_free(&history->by_name);
    free(history);
    space->history = NULL;
}
