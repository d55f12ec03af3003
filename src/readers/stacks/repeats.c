#include "readers/stacks/repeats.h"

#include <inttypes.h>

/* A frame is printed with its address or without, so it is known by either. */
struct sighting {
    struct sighting_key {
        uint64_t address_or_line, tid, is_innermost;
        const char *function, *file;
    } key;
    bool in_backtrace; /* and not only as a lone frame */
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

/* A held sample, with what the batch says of it. */
struct sample {
    const struct held_event *held;
    const struct stack *stack;
    uint64_t tid;
};

static struct sample sample_of(const struct held_event *held, struct batch *batch) {
    return (struct sample){held, held_in_batch(held, batch)->detail->stack, held_tid(held, batch)};
}

static bool is_innermost(const struct sample *sample, const struct stack *stack) {
    return stack == sample->stack && !sample->held->level;
}

static void watch_for(struct pool *sightings, struct sample aside) {
    struct sighting_key key;
    for (const struct stack *stack = aside.stack; stack; stack = stack->caller) {
        for (unsigned way = 0; way < WAYS; way++) {
            if (!key_of(stack->frame, is_innermost(&aside, stack), way, &key))
                continue;
            POOL_ENTRY(sightings, struct sighting, key);
            key.tid = aside.tid;
            POOL_ENTRY(sightings, struct sighting, key);
        }
    }
}

static void see(struct pool *sightings, struct sample sample) {
    struct sighting_key key;
    for (const struct stack *stack = sample.stack; stack; stack = stack->caller) {
        for (unsigned way = 0; way < WAYS; way++) {
            struct sighting *any = key_of(stack->frame, is_innermost(&sample, stack), way, &key)
                                       ? pool_find(sightings, &key, sizeof key)
                                       : NULL;
            if (!any)
                continue;
            any->in_sample = true;
            any->in_backtrace |= sample.held->kind == HELD_BACKTRACE;
            any->in_unknown_thread |= sample.tid == UNKNOWN;
            key.tid = sample.tid;
            struct sighting *own = pool_find(sightings, &key, sizeof key);
            if (own)
                own->in_sample = true;
        }
    }
}

static bool was_seen(const struct pool *sightings, const struct sample *aside,
                     const struct stack *stack) {
    struct sighting_key key;
    bool is_shown = aside->held->kind == HELD_SHOWN;
    bool has_address = stack->frame->flags & FRAME_HAS_ADDRESS;
    for (unsigned way = 0; way < (has_address && !is_shown ? BY_NAME : WAYS); way++) {
        if (!key_of(stack->frame, is_innermost(aside, stack), way, &key))
            continue;
        const struct sighting *any = pool_find(sightings, &key, sizeof key);
        key.tid = aside->tid;
        const struct sighting *own = pool_find(sightings, &key, sizeof key);
        if (any && own && (own->in_sample || any->in_unknown_thread) &&
            (any->in_backtrace || is_shown))
            return true;
    }
    return false;
}

static void judge(struct pool *sightings, struct sample aside, struct reader *reader) {
    bool is_repeated = true;
    for (const struct stack *stack = aside.stack; stack; stack = stack->caller)
        is_repeated = is_repeated && was_seen(sightings, &aside, stack);
    held_in_batch(aside.held, reader->batch)->count = !is_repeated;
    if (!is_repeated)
        see(sightings, aside);
    else if (aside.held->level && aside.held->kind == HELD_LONE_FRAME)
        reader_remark(reader, "lone_frame",
                      "frame #%" PRIu64 " on line %" PRIu64 " is taken for what `up` prints, since "
                      "a backtrace repeats it; it may be the end of a stack that lost its start",
                      aside.held->level, aside.held->line);
}

static bool is_aside(const struct held_event *event) {
    return event->kind == HELD_LONE_FRAME || event->kind == HELD_SHOWN;
}

static void drop_shown_frames(const struct held_events *held, struct reader *reader) {
    struct pool sightings = {0};
    VECTOR_EACH (event, &held->events) {
        if (is_aside(event))
            watch_for(&sightings, sample_of(event, reader->batch));
    }
    VECTOR_EACH (event, &held->events) {
        if (event->kind == HELD_BACKTRACE || (event->kind == HELD_LONE_FRAME && !event->level))
            see(&sightings, sample_of(event, reader->batch));
    }
    VECTOR_EACH (event, &held->events) {
        if (is_aside(event))
            judge(&sightings, sample_of(event, reader->batch), reader);
    }
    pool_free(&sightings);
}

/* A thread is known by its id, or if it is listed with none, by its name. */
static void drop_listed_threads(const struct held_events *held, struct batch *batch) {
    struct pool sampled = {0};
    for (int is_listed = 0; is_listed <= 1; is_listed++) {
        VECTOR_EACH (each, &held->events) {
            struct event *event = held_in_batch(each, batch);
            const struct thread *thread = event->detail->thread;
            if (!thread || !event->count || each->kind >= HELD_SIGNAL ||
                (each->kind == HELD_LISTED) != is_listed)
                continue;
            uint64_t by_id[] = {each->stop, thread->tid, 0, each->is_debuggers};
            uint64_t by_name[] = {each->stop, UNKNOWN, pool_id(thread->name), each->is_debuggers};
            if (is_listed) {
                event->count =
                    !pool_find(&sampled, thread->tid != UNKNOWN ? by_id : by_name, sizeof by_id);
            } else {
                pool_add(&sampled, by_id, sizeof by_id, 0);
                pool_add(&sampled, by_name, sizeof by_name, 0);
            }
        }
    }
    pool_free(&sampled);
}

void repeats_drop(const struct held_events *held, struct reader *reader) {
    drop_shown_frames(held, reader);
    drop_listed_threads(held, reader->batch);
}
