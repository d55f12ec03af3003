#include "readers/stacks/asides.h"

#include <inttypes.h>

/* A frame is printed with its address or without, so it is known by either. */
struct sighting {
    struct sighting_key {
        uint64_t address_or_line, tid, is_innermost;
        const char *function, *file;
    } key;
    bool in_backtrace; /* with a header or with callers, which an aside never has */
    bool in_sample, in_unknown_thread;
};

enum { BY_ADDRESS, BY_NAME, WAYS };

static bool key_of(const struct frame *frame, bool is_innermost, unsigned way,
                   struct sighting_key *key) {
    memset(key, 0, sizeof *key);
    key->tid = UNKNOWN;
    key->is_innermost = is_innermost;
    key->address_or_line = way == BY_ADDRESS ? frame->address : frame->line;
    key->function = way == BY_NAME ? frame->function : NULL;
    key->file = way == BY_NAME ? frame->file : NULL;
    return way == BY_ADDRESS
               ? frame->flags & FRAME_HAS_ADDRESS
               : frame->function && (frame->line || !(frame->flags & FRAME_HAS_ADDRESS));
}

static void watch_for(struct pool *sightings, const struct aside *aside) {
    struct sighting_key key;
    for (const struct stack *stack = aside->stack; stack; stack = stack->caller) {
        for (unsigned way = 0; way < WAYS; way++) {
            if (!key_of(stack->frame, stack == aside->stack && !aside->level, way, &key))
                continue;
            POOL_ENTRY(sightings, struct sighting, key);
            key.tid = aside->tid;
            POOL_ENTRY(sightings, struct sighting, key);
        }
    }
}

static void see_sample(struct pool *sightings, const struct detail *sample) {
    uint64_t tid = sample->thread ? sample->thread->tid : UNKNOWN;
    struct sighting_key key;
    for (const struct stack *stack = sample->stack; stack; stack = stack->caller) {
        for (unsigned way = 0; way < WAYS; way++) {
            struct sighting *any = key_of(stack->frame, stack == sample->stack, way, &key)
                                       ? pool_find(sightings, &key, sizeof key)
                                       : NULL;
            if (!any)
                continue;
            any->in_sample = true;
            any->in_backtrace |= tid != UNKNOWN || sample->stack->caller;
            any->in_unknown_thread |= tid == UNKNOWN;
            key.tid = tid;
            struct sighting *own = pool_find(sightings, &key, sizeof key);
            if (own)
                own->in_sample = true;
        }
    }
}

static bool was_seen(const struct pool *sightings, const struct aside *aside,
                     const struct stack *stack) {
    struct sighting_key key;
    bool has_address = stack->frame->flags & FRAME_HAS_ADDRESS;
    for (unsigned way = 0; way < (has_address && !aside->is_announced ? BY_NAME : WAYS); way++) {
        if (!key_of(stack->frame, stack == aside->stack && !aside->level, way, &key))
            continue;
        const struct sighting *any = pool_find(sightings, &key, sizeof key);
        key.tid = aside->tid;
        const struct sighting *own = pool_find(sightings, &key, sizeof key);
        if (any && own && (own->in_sample || any->in_unknown_thread) &&
            (any->in_backtrace || aside->is_announced))
            return true;
    }
    return false;
}

static void judge(struct aside *aside, struct pool *sightings, struct reader *reader) {
    aside->is_repeated = true;
    for (const struct stack *stack = aside->stack; stack; stack = stack->caller)
        aside->is_repeated = aside->is_repeated && was_seen(sightings, aside, stack);
    if (!aside->level && !aside->is_repeated)
        see_sample(sightings, reader->batch->events.items[aside->event].detail);
    else if (aside->level && !aside->is_repeated)
        reader_report(reader, at_line(FINDING_CORRUPT, aside->line),
                      "expected frame #0, found #%" PRIu64 "; the stack is dropped", aside->level);
    else if (aside->level && !aside->is_announced)
        reader_remark(reader, "lone_frame",
                      "frame #%" PRIu64 " on line %" PRIu64 " is taken for what `up` prints, since "
                      "a backtrace repeats it; it may be the end of a stack that lost its start",
                      aside->level, aside->line);
}

/* Announced ones wait with a count of 0, so that they do not repeat themselves. */
static void mark_events(struct asides *asides, struct batch *batch, bool are_judged) {
    VECTOR_EACH (aside, &asides->pending) {
        if (!aside->level)
            batch->events.items[aside->event].count =
                !(are_judged ? aside->is_repeated : aside->is_announced);
    }
}

static void drop_marked(struct batch *batch, size_t first, size_t *const marks[2]) {
    size_t kept = first;
    for (size_t i = first; i < batch->events.count; i++) {
        if (batch->events.items[i].count) {
            batch->events.items[kept++] = batch->events.items[i];
            continue;
        }
        for (size_t mark = 0; mark < 2; mark++)
            *marks[mark] -= *marks[mark] > kept;
    }
    batch->events.count = kept;
}

static int by_line(const void *left, const void *right) {
    const struct finding *a = left;
    const struct finding *b = right;
    return a->place != b->place ? COMPARE(a->place, b->place) : COMPARE(a->kind, b->kind);
}

void asides_settle(struct asides *asides, struct reader *reader, size_t *const marks[2]) {
    struct batch *batch = reader->batch;
    if (asides->pending.count) {
        struct pool sightings = {0};
        VECTOR_EACH (aside, &asides->pending)
            watch_for(&sightings, aside);
        mark_events(asides, batch, false);
        for (size_t i = asides->first_event; i < batch->events.count; i++)
            if (batch->events.items[i].count &&
                batch->events.items[i].detail->type == TRACEMILL_SAMPLE)
                see_sample(&sightings, batch->events.items[i].detail);
        size_t finding_count = batch->findings.count;
        VECTOR_EACH (aside, &asides->pending)
            judge(aside, &sightings, reader);
        if (batch->findings.count > finding_count)
            VECTOR_SORT(&batch->findings, by_line);
        mark_events(asides, batch, true);
        drop_marked(batch, asides->first_event, marks);
        pool_free(&sightings);
    }
    asides->pending.count = 0;
    asides->first_event = batch->events.count;
}
