#include "readers/pi/join.h"

#include <inttypes.h>

static const enum stream_slot followers[] = {SLOT_GFC, SLOT_ITT_SAMPLES};

/* All that decides a sample's detail. Hashed as bytes. */
struct sample_key {
    const struct gpp_thread *thread;
    const struct segment *segment;
    uint32_t pc, link, checksum;
    uint16_t slot, flags;
    uint8_t code[CODE_BYTES];
};

struct cached_detail {
    struct sample_key key;
    const struct detail *detail;
};

static bool is_gpp(size_t slot) {
    return slot < SLOT_GFC;
}

static uint64_t period_of(const struct join *join, size_t slot) {
    return is_gpp(slot) ? join->gpp[slot].period : 1;
}

static bool open_stream(struct join *join, size_t slot) {
    struct stream *stream = &join->streams[slot];
    if (is_gpp(slot))
        return gpp_open(&join->gpp[slot], stream);
    return slot == SLOT_GFC ? gfc_open(&join->gfc, stream) : itt_open(stream);
}

bool join_open(struct join *join, struct reader *reader, struct stream *streams) {
    join->reader = reader;
    join->streams = streams;
    join->itt.stream = &streams[SLOT_ITT_SAMPLES];
    for (size_t slot = 0; slot < SLOTS; slot++) {
        streams[slot].ended = !streams[slot].input;
        if (!streams[slot].input)
            continue;
        if (!open_stream(join, slot))
            return false;
        join->has_cpus |= is_gpp(slot) && (slot != SLOT_GPP || join->gpp[slot].names_cpu);
    }
    join->leader = streams[SLOT_GPP].input           ? SLOT_GPP
                   : streams[SLOT_ITT_SAMPLES].input ? SLOT_ITT_SAMPLES
                                                     : SLOT_GFC;
    join->gfc.links_only = join->leader != SLOT_GFC;
    join->gfc.period = period_of(join, join->leader);
    return true;
}

/* False if the stream has no more samples. */
static bool refill(struct join *join, size_t slot) {
    struct run *run = &join->runs[slot];
    while (!run->count && !join->streams[slot].ended) {
        if (is_gpp(slot))
            gpp_next(&join->gpp[slot], run);
        else if (slot == SLOT_GFC)
            gfc_next(&join->gfc, run);
        else
            itt_samples_next(&join->itt, run);
    }
    return run->count;
}

/* Takes into the key what a stream of its kind knows. */
static void contribute(struct sample_key *key, size_t slot, const struct run *run) {
    if (slot == SLOT_GFC) {
        key->flags |= DETAIL_HAS_LINK;
        key->link = run->link;
    } else if (slot == SLOT_ITT_SAMPLES) {
        key->flags |= DETAIL_HAS_CODE;
        key->checksum = run->checksum;
        memcpy(key->code, run->code, CODE_BYTES);
    }
}

static void report_mismatch(struct join *join, size_t slot) {
    const struct run *run = &join->runs[join->leader];
    struct stream *leader = &join->streams[join->leader];
    stream_report(
        leader,
        finding_during(at_offset(FINDING_MISMATCH, run->offset), run->tick * NS_PER_MS, UNKNOWN),
        "at tick %" PRIu64 " %s has pc 0x%" PRIx32 " and %s has 0x%" PRIx32
        "; one lost data, so samples are doubtful until they agree",
        run->tick, leader->name, run->pc, join->streams[slot].name, join->runs[slot].pc);
}

/* Adds a follower's part to the key, and returns the tick at which that part may change. */
static uint64_t follow(struct join *join, size_t slot, struct sample_key *key) {
    const struct run *leading = &join->runs[join->leader];
    struct run *run = &join->runs[slot];
    join->gfc.leading_pc = leading->pc;
    join->gfc.leading_end = leading->tick + leading->count * period_of(join, join->leader);
    while (refill(join, slot) && run->tick + run->count <= leading->tick)
        run->count = 0;
    bool covers = run->count && run->tick <= leading->tick;
    if (covers) {
        bool agrees = (run->pc | 1) == (leading->pc | 1); /* GPP cannot store the low bit */
        if (agrees)
            contribute(key, slot, run);
        else if (!join->disagrees[slot])
            report_mismatch(join, slot);
        join->disagrees[slot] = !agrees;
    }
    if (join->disagrees[slot])
        key->flags |= DETAIL_DOUBTFUL;
    return covers ? run->tick + run->count : run->count ? run->tick : UNKNOWN;
}

static const struct detail *make_detail(struct join *join, const struct sample_key *key) {
    struct tables *tables = join->reader->tables;
    struct frame frame = {.address = key->pc, .flags = FRAME_HAS_ADDRESS};
    if (key->segment)
        frame.mapping = tables_import_mapping(tables, key->segment->mapping);
    struct detail detail = {.period_ns = period_of(join, key->slot) * NS_PER_MS,
                            .cpu = is_gpp(key->slot) ? key->slot : 0,
                            .flags = (uint16_t)(key->flags | (join->has_cpus ? DETAIL_HAS_CPU : 0)),
                            .stack = tables_push(tables, &frame, NULL),
                            .sample = {.link = key->link, .checksum = key->checksum}};
    memcpy(detail.sample.code, key->code, CODE_BYTES);
    if (key->thread) {
        struct thread thread = {.pid = key->thread->process->pid, .tid = key->thread->tid};
        thread.process = tables_string(tables, span_of(key->thread->process->name));
        thread.name = tables_string(tables, span_of(key->thread->name));
        detail.thread = tables_thread(tables, &thread);
    }
    return tables_detail(tables, &detail);
}

/* Emits the start of a run: as much of it as has one detail. */
static void emit(struct join *join, size_t slot) {
    struct run *run = &join->runs[slot];
    struct sample_key key = {.thread = run->thread, .pc = run->pc, .slot = (uint16_t)slot};
    contribute(&key, slot, run);
    struct interval valid = ALL_TIME;
    for (size_t i = 0; slot == join->leader && i < COUNT_OF(followers); i++) {
        if (followers[i] == slot || !join->streams[followers[i]].input)
            continue;
        uint64_t until = saturating_multiply(follow(join, followers[i], &key), NS_PER_MS);
        valid.to = MIN(valid.to, until);
    }
    if (run->offset >= join->streams[slot].doubtful_from)
        key.flags |= DETAIL_DOUBTFUL;
    struct event event = {.time_ns = run->tick * NS_PER_MS, .count = run->count};
    if (!(key.flags & DETAIL_DOUBTFUL))
        key.segment = address_space_find(&join->loads.space, run->pc, event.time_ns, NULL, &valid);

    struct cached_detail *cached =
        POOL_ENTRY(cache_pool(&join->details, join->reader->tables), struct cached_detail, key);
    if (cached && !cached->detail)
        cached->detail = make_detail(join, &key);
    event.detail = cached ? cached->detail : NULL;
    if (event.detail)
        event.count = event_count_before(&event, valid.to);
    batch_add_event(join->reader->batch, event.detail, event.time_ns, event.count);
    run->count -= event.count;
    run->tick += event.count * period_of(join, slot);
}

/* Followers are read to their end for their findings. */
static void drain_followers(struct join *join) {
    const struct stream *leader = &join->streams[join->leader];
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        for (; refill(join, followers[i]); join->runs[followers[i]].count = 0) {
            /* What they know past the leader's damage would be lost, so they are kept whole. */
            join->streams[followers[i]].damaged |= leader->cut || leader->damaged;
        }
    }
}

static bool is_lone_itt(const struct join *join) {
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (join->streams[slot].input && slot != SLOT_ITT_SAMPLES)
            return false;
    return join->itt.stream->doubtful_from == UNKNOWN;
}

bool join_read(struct join *join, bool *ended) {
    if (is_lone_itt(join)) {
        itt_samples_read(&join->itt);
        *ended = join->itt.stream->ended;
        return true;
    }
    for (size_t step = 0; step < BATCH_ITEMS && !*ended; step++) {
        size_t earliest = SLOTS;
        for (size_t slot = 0; slot < SLOT_ITT_SEGMENTS; slot++) {
            if ((is_gpp(slot) || slot == join->leader) && refill(join, slot) &&
                (earliest == SLOTS || join->runs[slot].tick < join->runs[earliest].tick))
                earliest = slot;
            if (pool_count(&join->gpp[slot % MAX_CPUS].threads) > MAX_THREADS)
                return reader_refuse(join->reader, "threads", MAX_THREADS);
        }
        *ended = earliest == SLOTS;
        if (*ended)
            drain_followers(join);
        else
            emit(join, earliest);
    }
    return true;
}

void join_free(struct join *join) {
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        gpp_free(&join->gpp[cpu]);
    itt_samples_free(&join->itt);
    itt_loads_free(&join->loads);
    cache_free(&join->details);
}
