#include "model/address_space.h"

#include "base/limits.h"

/* How many segments start at or below the address. */
static size_t count_up_to(const struct address_space *space, uint64_t address) {
    size_t low = 0;
    for (size_t high = space->by_address.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->by_address.items[middle]->from <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert_sorted(struct address_space *space, struct segment *segment) {
    size_t at = count_up_to(space, segment->from);
    struct segment **sorted = space->by_address.items;
    size_t count = ++space->by_address.count;
    memmove(sorted + at + 1, sorted + at, (count - 1 - at) * sizeof(struct segment *));
    sorted[at] = segment;
    segment->reach = MAX(segment->to, at ? sorted[at - 1]->reach : 0);
    for (at++; at < count && sorted[at]->reach < segment->reach; at++)
        sorted[at]->reach = segment->reach;
}

struct segment *address_space_segment(struct address_space *space, const struct mapping *mapping) {
    struct segment *segment = pool_find(&space->segments, (const void *)&mapping, sizeof mapping);
    if (segment || !mapping || space->by_address.count == MAX_SEGMENTS ||
        !VECTOR_RESERVE(&space->by_address, space->by_address.count + 1))
        return segment;
    segment = POOL_ENTRY(&space->segments, struct segment, mapping);
    if (segment) {
        segment->from = mapping->address;
        segment->to = saturating_add(mapping->address, mapping->size);
        insert_sorted(space, segment);
    }
    return segment;
}

bool segment_is_loaded(const struct segment *segment) {
    const struct interval *last = VECTOR_LAST(&segment->lifetimes);
    return last && last->to == UNKNOWN;
}

void segment_load(struct segment *segment, uint64_t time_ns) {
    const struct interval *last = VECTOR_LAST(&segment->lifetimes);
    uint64_t from = MAX(time_ns == UNKNOWN ? 0 : time_ns, last ? last->to : 0);
    if (!segment_is_loaded(segment))
        VECTOR_PUSH(&segment->lifetimes, (struct interval){from, UNKNOWN});
}

void segment_unload(struct segment *segment, uint64_t time_ns) {
    struct interval *last = VECTOR_LAST(&segment->lifetimes);
    if (last && last->to == UNKNOWN)
        last->to = MAX(time_ns, last->from);
}

/* Steps `index` down to the next segment that ends above the address. */
static struct segment *next_above(const struct address_space *space, size_t *index,
                                  uint64_t address) {
    while (*index && space->by_address.items[*index - 1]->reach > address) {
        struct segment *segment = space->by_address.items[--*index];
        if (segment->to > address)
            return segment;
    }
    return NULL;
}

struct segment *address_space_overlap(const struct address_space *space,
                                      const struct segment *segment) {
    size_t index = segment->mapping->size ? count_up_to(space, segment->to - 1) : 0;
    struct segment *other = NULL;
    while ((other = next_above(space, &index, segment->from)))
        if (other != segment && other->mapping->size && segment_is_loaded(other))
            break;
    return other;
}

/* Also shrinks `valid` to the span around the time in which that does not change. */
static bool was_loaded(const struct segment *segment, uint64_t time_ns, struct interval *valid) {
    const struct interval *lives = segment->lifetimes.items;
    size_t begun = VECTOR_COUNT_UP_TO(&segment->lifetimes, time_ns);
    bool loaded = begun && time_ns < lives[begun - 1].to;
    if (begun)
        valid->from = MAX(valid->from, loaded ? lives[begun - 1].from : lives[begun - 1].to);
    if (loaded)
        valid->to = MIN(valid->to, lives[begun - 1].to);
    else if (begun < segment->lifetimes.count)
        valid->to = MIN(valid->to, lives[begun].from);
    return loaded;
}

const struct segment *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time_ns, const char *module,
                                         struct interval *valid) {
    const struct segment *loaded = NULL;
    const struct segment *first = NULL;
    uint64_t first_time = UNKNOWN;
    size_t holders = 0;
    size_t loaded_count = 0;
    bool tied = false;
    size_t index = count_up_to(space, address);
    for (const struct segment *segment; (segment = next_above(space, &index, address));) {
        if (!segment->lifetimes.count || (module && strcmp(segment_name(segment), module) != 0))
            continue;
        holders++;
        uint64_t from = segment->lifetimes.items[0].from;
        if (!first || from <= first_time) {
            tied = first && from == first_time;
            first = segment;
            first_time = from;
        }
        if (time_ns != UNKNOWN && was_loaded(segment, time_ns, valid)) {
            loaded = segment;
            loaded_count++;
        }
    }
    if (loaded_count)
        return loaded_count == 1 ? loaded : NULL;
    if (space->is_exact && time_ns != UNKNOWN)
        return NULL;
    /* Code that was loaded before profiling began is reported late. */
    return holders == 1 || (time_ns < first_time && !tied) ? first : NULL;
}

void address_space_free(struct address_space *space) {
    VECTOR_EACH (segment, &space->by_address)
        VECTOR_FREE(&(*segment)->lifetimes);
    VECTOR_FREE(&space->by_address);
    pool_free(&space->segments);
}
