#include "model/address_space.h"

bool segment_is_loaded(const struct segment *segment) {
    const struct interval *last = VECTOR_LAST(&segment->lifetimes);
    return last && last->to == UNKNOWN;
}

static uint64_t own_reach(const struct segment *segment) {
    return segment->to > segment->from && segment_is_loaded(segment) ? segment->to : 0;
}

static void measure_reach(struct segment *segment) {
    uint64_t lower = segment->lower ? segment->lower->reach : 0;
    uint64_t higher = segment->higher ? segment->higher->reach : 0;
    uint64_t own = own_reach(segment);
    segment->reach = MAX(own, MAX(lower, higher));
}

static bool is_below(const struct segment *a, const struct segment *b) {
    return a->from != b->from ? a->from < b->from : pool_id(a) < pool_id(b);
}

/* Rotates a segment into its parent's place. */
static struct segment *lift(struct address_space *space, struct segment *segment) {
    struct segment *parent = segment->parent;
    struct segment *above = parent->parent;
    struct segment **inner = parent->lower == segment ? &segment->higher : &segment->lower;
    *(parent->lower == segment ? &parent->lower : &parent->higher) = *inner;
    if (*inner)
        (*inner)->parent = parent;
    *inner = parent;
    *(!above ? &space->root : above->lower == parent ? &above->lower : &above->higher) = segment;
    parent->parent = segment;
    segment->parent = above;
    measure_reach(parent);
    measure_reach(segment);
    return segment;
}

static void insert(struct address_space *space, struct segment *segment) {
    struct segment **link = &space->root;
    while (*link) {
        segment->parent = *link;
        link = is_below(segment, *link) ? &(*link)->lower : &(*link)->higher;
    }
    *link = segment;
    for (struct segment *node = segment->parent; node; node = node->parent) {
        if (node->lower && node->lower->level == node->level)
            node = lift(space, node->lower);
        if (node->higher && node->higher->higher && node->higher->higher->level == node->level) {
            node = lift(space, node->higher);
            node->level++;
        }
    }
}

struct segment *address_space_segment(struct address_space *space, const struct mapping *mapping) {
    size_t known = pool_count(&space->segments);
    struct segment *segment =
        mapping ? POOL_ENTRY(&space->segments, struct segment, mapping) : NULL;
    if (segment && pool_id(segment) > known) {
        segment->from = mapping->address;
        segment->to = saturating_add(mapping->address, mapping->size);
        insert(space, segment);
    }
    return segment;
}

static void note_change(struct address_space *space, struct segment *segment) {
    for (; segment; segment = segment->parent)
        measure_reach(segment);
    address_space_drop_history(space);
}

void address_space_load(struct address_space *space, struct segment *segment, uint64_t time_ns) {
    if (segment_is_loaded(segment))
        return;
    const struct interval *last = VECTOR_LAST(&segment->lifetimes);
    uint64_t from = MAX(time_ns == UNKNOWN ? 0 : time_ns, last ? last->to : 0);
    VECTOR_PUSH(&segment->lifetimes, (struct interval){from, UNKNOWN});
    note_change(space, segment);
}

void address_space_unload(struct address_space *space, struct segment *segment, uint64_t time_ns) {
    struct interval *last = VECTOR_LAST(&segment->lifetimes);
    if (!last || last->to != UNKNOWN)
        return;
    last->to = MAX(time_ns, last->from);
    note_change(space, segment);
}

/* The highest loaded segment of a subtree that is in the range, and is below `limit` if given. */
static struct segment *highest_in(struct segment *node, struct interval range,
                                  const struct segment *limit) {
    for (; node && node->reach > range.from; node = node->lower) {
        if (node->from >= range.to || (limit && !is_below(node, limit)))
            continue;
        struct segment *higher = highest_in(node->higher, range, limit);
        if (higher || own_reach(node) > range.from)
            return higher ? higher : node;
    }
    return NULL;
}

struct segment *address_space_holder(const struct address_space *space, uint64_t address,
                                     const struct segment *previous) {
    return highest_in(space->root, (struct interval){address, address + 1}, previous);
}

struct segment *address_space_sole_holder(const struct address_space *space, uint64_t address) {
    struct segment *first = address_space_holder(space, address, NULL);
    return first && !address_space_holder(space, address, first) ? first : NULL;
}

struct segment *address_space_overlap(const struct address_space *space,
                                      const struct segment *segment) {
    struct interval range = {segment->from, segment->to};
    struct segment *other = range.from < range.to ? highest_in(space->root, range, NULL) : NULL;
    return other == segment ? highest_in(space->root, range, segment) : other;
}

static void list_loaded(segment_list *list, struct segment *node) {
    for (; node && node->reach; node = node->higher) {
        list_loaded(list, node->lower);
        if (own_reach(node))
            VECTOR_PUSH(list, node);
    }
}

const segment_list *address_space_list(struct address_space *space) {
    space->by_address.count = 0;
    list_loaded(&space->by_address, space->root);
    return &space->by_address;
}

void address_space_free(struct address_space *space) {
    address_space_drop_history(space);
    for (size_t id = 1; id <= pool_count(&space->segments); id++)
        VECTOR_FREE(&((struct segment *)pool_at(&space->segments, id))->lifetimes);
    VECTOR_FREE(&space->by_address);
    pool_free(&space->segments);
    space->root = NULL;
}
