#include "readers/pi/fit.h"

#include "readers/pi/counters.h"
#include "readers/pi/gfc.h"
#include "readers/pi/gpp.h"
#include "readers/pi/itt_samples.h"
#include "readers/pi/itt_segments.h"

enum {
    STAYS_COMPARED = 256,
    LATEST_LOAD_TICKS = 10000, /* after the last sample, since loads are reported late */
};

/* Ticks that were spent at one address. */
struct stay {
    uint64_t tick, end;
    uint32_t pc;
};

struct facts {
    enum stream_slot slot;
    char version[8];
    uint64_t period;
    uint64_t first_tick, last_tick; /* 0 and UNKNOWN, unless the stream tells */
    size_t stay_count;
    struct stay stays[STAYS_COMPARED]; /* the first */
};

static unsigned role_of(struct input *input) {
    struct span head = input_peek(input, STREAM_HEAD_BYTES);
    enum stream_slot slot = stream_slot_of(head);
    if (slot != SLOT_OTHER)
        return slot == SLOT_NONE ? ROLE_ALONE : 1 + slot;
    enum counter_kind kind = counter_kind_of_head(head);
    return kind < COUNTER_KINDS ? 1 + SLOTS + kind : ROLE_EXTRA;
}

static void add_run(struct facts *facts, const struct run *run) {
    struct stay stay = {run->tick, run->tick + run->count * facts->period, run->pc | 1};
    struct stay *last = facts->stay_count ? &facts->stays[facts->stay_count - 1] : NULL;
    facts->first_tick = last ? MIN(facts->first_tick, stay.tick) : stay.tick;
    facts->last_tick = last ? MAX(facts->last_tick, stay.end - 1) : stay.end - 1;
    if (last && last->pc == stay.pc && last->end == stay.tick)
        last->end = stay.end;
    else if (facts->stay_count < STAYS_COMPARED)
        facts->stays[facts->stay_count++] = stay;
}

static void describe_samples(struct stream *stream, struct facts *facts) {
    struct gpp gpp = {.period = 1};
    struct gfc gfc = {0};
    struct itt_samples itt = {.stream = stream};
    bool is_open = facts->slot < SLOT_GFC    ? gpp_open(&gpp, stream)
                   : facts->slot == SLOT_GFC ? gfc_open(&gfc, stream)
                                             : itt_open(stream);
    facts->period = gpp.period;
    while (is_open && !stream->ended && pool_count(&gpp.threads) <= MAX_THREADS) {
        struct run run;
        if (facts->slot < SLOT_GFC)
            gpp_next(&gpp, &run);
        else if (facts->slot == SLOT_GFC)
            gfc_next(&gfc, &run);
        else
            itt_samples_next(&itt, &run);
        if (run.count)
            add_run(facts, &run);
        if (stream->reader->batch->findings.count)
            batch_clear(stream->reader->batch);
    }
    if (stream->cut || stream->damaged || input_damage(stream->input, &(bool){false}))
        facts->last_tick = UNKNOWN;
    gpp_free(&gpp);
    itt_samples_free(&itt);
}

/* Segments come in order of time, so the first one tells when they start. */
static void describe_segments(struct stream *stream, struct facts *facts) {
    struct itt_loads loads = {0};
    const struct batch *batch = stream->reader->batch;
    if (itt_open(stream) && itt_segments_next(stream, &loads) && batch->events.count &&
        batch->events.items->time_ns != UNKNOWN)
        facts->first_tick = batch->events.items->time_ns / NS_PER_MS;
    itt_loads_free(&loads);
}

/* Faults are dropped here. They are reported when the stream is read in earnest. */
static void describe(struct input *input, void *into) {
    struct facts *facts = into;
    struct tables tables = {0};
    struct batch batch = {.tables = &tables};
    tracemill_error ignored = {0};
    struct reader reader = {.input = input, .batch = &batch, .tables = &tables, .error = &ignored};
    struct stream stream = {.reader = &reader, .input = input, .name = ""};
    facts->slot = stream_slot_of(input_peek(input, STREAM_HEAD_BYTES));
    facts->last_tick = UNKNOWN;
    if (facts->slot < SLOT_ITT_SEGMENTS)
        describe_samples(&stream, facts);
    else if (facts->slot == SLOT_ITT_SEGMENTS)
        describe_segments(&stream, facts);
    memcpy(facts->version, stream.version, sizeof facts->version);
    batch_free(&batch);
    tables_free(&tables);
}

/*
 * A loss in a stream spoils all that follows it, so streams that start alike may be one damaged
 * capture. But any two captures may start in the idle loop, so one address in common is not enough.
 */
static enum stream_fit compare_addresses(const struct facts *leader, const struct facts *follower) {
    size_t compared = 0;
    size_t alike = 0;
    size_t alike_from_start = 0;
    const struct stay *other = follower->stays;
    const struct stay *end = other + follower->stay_count;
    for (const struct stay *stay = leader->stays; stay < leader->stays + leader->stay_count;
         stay++) {
        while (other < end && other->end <= stay->tick)
            other++;
        if (other < end && other->tick <= stay->tick) {
            alike += other->pc == stay->pc;
            alike_from_start += alike == ++compared;
        }
        if (stay->end - stay->tick > UINT16_MAX) /* GFC's count wraps, so its later ticks lag */
            break;
    }
    if (alike == compared)
        return compared > 1 ? STREAMS_AGREE : STREAMS_MAY_FIT;
    return alike_from_start > 1 || 4 * alike > 3 * compared ? STREAMS_MAY_FIT : STREAMS_CONFLICT;
}

static const char *find_conflict(const struct facts *first, const struct facts *second) {
    if (second->slot < SLOT_GFC && first->stay_count && second->stay_count &&
        (strcmp(first->version, second->version) != 0 || first->period != second->period))
        return "their versions or periods differ";
    if (first->slot == SLOT_ITT_SAMPLES && second->slot == SLOT_ITT_SEGMENTS)
        return "they are different versions of ITT";
    uint64_t delay = second->slot == SLOT_ITT_SEGMENTS ? LATEST_LOAD_TICKS : 0;
    if (second->first_tick > saturating_add(first->last_tick, delay) ||
        first->first_tick > second->last_tick)
        return "they have no time in common";
    return NULL;
}

static enum stream_fit compare(const void *left, const void *right, const char **cause) {
    const struct facts *first = left;
    const struct facts *second = right;
    if ((*cause = find_conflict(first, second)))
        return STREAMS_CONFLICT;
    *cause = "their addresses differ from the start";
    bool are_of_one_cpu =
        (first->slot == SLOT_GPP || first->slot == SLOT_GFC) && second->slot >= SLOT_GFC;
    return are_of_one_cpu ? compare_addresses(first, second) : STREAMS_MAY_FIT;
}

const struct stream_rules pi_stream_rules = {role_of, sizeof(struct facts), describe, compare};
