#include "readers/pi/itt_samples.h"

#include "base/cursor.h"

enum {
    SAMPLE_BYTES = ITT_SAMPLE_BYTES,
    TICK_AT = 16,
    CHECKSUM_AT = 20,
    PC_AT = 24,
    REPEAT_BYTES = 8,
    RECORDS_TO_RECOGNISE = 256,
    SLOTS_PER_SITE = 3,
    FIRST_SLOTS = 8 * BATCH_ITEMS,
};

#define REPEAT_MARKER 0xbabbeaaaU

/* The marker alone may be code, so the count and its complement must agree too. */
static inline bool is_repeat(const char *record, uint32_t *count) {
    if (load_le32(record) != REPEAT_MARKER)
        return false;
    uint32_t halves = load_le32(record + 4);
    *count = halves & 0xffff;
    return *count + (halves >> 16) == 0xffff;
}

bool itt_looks_headerless(struct span head) {
    size_t steps = 0;
    size_t good_steps = 0;
    uint32_t tick = 0;
    for (bool first = true; steps < RECORDS_TO_RECOGNISE; first = false) {
        uint32_t count = 0;
        if (head.size >= REPEAT_BYTES && is_repeat(head.data, &count)) {
            good_steps += !first;
            tick += count;
            head = span_after(head, REPEAT_BYTES);
        } else if (head.size >= SAMPLE_BYTES) {
            good_steps += !first && load_le32(head.data + TICK_AT) == tick + 1;
            tick = load_le32(head.data + TICK_AT);
            head = span_after(head, SAMPLE_BYTES);
        } else {
            break;
        }
        steps += !first;
    }
    return 2 * good_steps > steps && (good_steps > 2 || !head.size);
}

static inline struct itt_site site_of(const char *record) {
    struct itt_site site = {0};
    memcpy(site.code, record, sizeof site.code);
    memcpy(&site.checksum_and_pc, record + CHECKSUM_AT, sizeof site.checksum_and_pc);
    return site;
}

/* Its words are big-endian. */
static void copy_code(uint8_t code[static CODE_BYTES], const char *record) {
    for (size_t i = 0; i < CODE_BYTES; i += 4) {
        uint32_t word = htole32(load_be32(record + i));
        memcpy(code + i, &word, sizeof word);
    }
}

static void remember(struct itt_samples *itt, const char *record) {
    copy_code(itt->code, record);
    itt->checksum = load_be32(record + CHECKSUM_AT);
    itt->pc = load_le32(record + PC_AT);
    memcpy(itt->latest, record, SAMPLE_BYTES);
}

static struct neighbour latest(const struct itt_samples *itt) {
    return (struct neighbour){true, true, itt->pc, itt->checksum, itt->tick};
}

static void take_sample(struct itt_samples *itt, const char *record) {
    struct neighbour before = latest(itt);
    uint32_t tick = load_le32(record + TICK_AT);
    bool follows = itt->started && tick == (uint32_t)(itt->tick + 1);
    remember(itt, record);
    itt->tick = follows ? itt->tick + 1 : (itt->tick & ~(uint64_t)UINT32_MAX) | tick;
    if (itt->started && !follows) {
        struct finding finding =
            stream_fault(itt->stream, FINDING_GAP, SAMPLE_BYTES + INPUT_HISTORY);
        finding.before = before;
        finding.after = latest(itt);
        stream_report_step(itt->stream, finding, itt->tick - before.tick - 1, 1);
    }
    itt->started = true;
}

void itt_samples_next(struct itt_samples *itt, struct run *run) {
    struct stream *stream = itt->stream;
    struct span record = input_peek(stream->input, SAMPLE_BYTES);
    uint32_t count = 0;
    *run = (struct run){.offset = input_offset(stream->input)};
    stream->next_tick = itt->started ? itt->tick + 1 : 0;
    if (itt->tick > MAX_TICK) {
        stream_end_corrupt(stream, "the ticks run past any possible time");
    } else if (record.size >= REPEAT_BYTES && is_repeat(record.data, &count)) {
        if (!itt->started)
            stream_report(stream, stream_fault(stream, FINDING_ORPHAN_REPEAT, INPUT_HISTORY),
                          "no sample comes before this repeat record; it claims %s",
                          say_count(count, "repeat").text);
        run->count = itt->started ? count : 0;
        itt->tick += run->count;
        input_consume(stream->input, REPEAT_BYTES);
    } else if (record.size == SAMPLE_BYTES) {
        take_sample(itt, record.data);
        run->count = 1;
        input_consume(stream->input, SAMPLE_BYTES);
    } else if (record.size) {
        stream_end_truncated(stream);
    } else {
        stream->ended = true;
    }
    run->tick = itt->tick + 1 - run->count;
    run->pc = itt->pc;
    run->checksum = itt->checksum;
    memcpy(run->code, itt->code, CODE_BYTES);
}

static const struct detail *new_detail(struct tables *tables, const char *record) {
    struct detail detail = {.period_ns = NS_PER_MS,
                            .flags = DETAIL_HAS_CODE,
                            .sample.checksum = load_be32(record + CHECKSUM_AT)};
    copy_code(detail.sample.code, record);
    struct frame frame = {.address = load_le32(record + PC_AT), .flags = FRAME_HAS_ADDRESS};
    detail.stack = tables_new_stack(tables, tables_new_frame(tables, &frame), NULL);
    return tables_new_detail(tables, &detail);
}

/* The highest bits of a product depend on all the others. */
static inline uint32_t first_slot(struct itt_site site, size_t slot_count) {
    uint64_t mixed = ((site.checksum_and_pc + site.code[0]) ^ site.code[1]) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(mixed >> (64 - __builtin_ctzll(slot_count)));
}

static inline bool same_site(const struct itt_site *a, struct itt_site b) {
    return !((a->checksum_and_pc ^ b.checksum_and_pc) | (a->code[0] ^ b.code[0]) |
             (a->code[1] ^ b.code[1]));
}

static uint32_t *probe(const struct itt_samples *itt, struct itt_site key) {
    for (size_t at = first_slot(key, itt->slot_count);; at++) {
        uint32_t *slot = &itt->slots[at & (itt->slot_count - 1)];
        if (!*slot || same_site(&itt->sites.items[*slot], key))
            return slot;
    }
}

static const struct itt_site *find_or_add(struct itt_samples *itt, const char *record) {
    struct itt_site site = site_of(record);
    uint32_t *slot = probe(itt, site);
    if (!*slot) {
        site.detail = new_detail(itt->stream->reader->tables, record);
        site.detail_id = pool_id(site.detail);
        *slot = (uint32_t)itt->sites.count;
        itt->sites.items[itt->sites.count++] = site;
    }
    return &itt->sites.items[*slot];
}

/* Makes sure that a batch of new sites fits, so that the loop over records need not ask. */
static bool prepare_sites(struct itt_samples *itt) {
    const struct tables *tables = itt->stream->reader->tables;
    if (cache_is_stale(&itt->validity, tables) || !itt->sites.count) {
        itt->sites.count = 1;
        if (itt->slots)
            memset(itt->slots, 0, itt->slot_count * sizeof *itt->slots);
    }
    cache_follow(&itt->validity, tables);
    size_t most = itt->sites.count + BATCH_ITEMS;
    if (SLOTS_PER_SITE * most > itt->slot_count) {
        size_t count = MAX(2 * itt->slot_count, FIRST_SLOTS);
        uint32_t *slots = memory_new(count, sizeof *slots);
        if (!slots)
            return false;
        free(itt->slots);
        itt->slots = slots;
        itt->slot_count = count;
        for (uint32_t i = 1; i < itt->sites.count; i++)
            *probe(itt, itt->sites.items[i]) = i;
    }
    return VECTOR_RESERVE(&itt->sites, most);
}

/* The sample records of one batch. */
struct sample_records {
    const char *bytes[BATCH_ITEMS];
    uint32_t guesses[BATCH_ITEMS]; /* for each, its first slot, and then the site in that */
};

/* In sweeps, so that the cache misses of each overlap in place of following one another. */
static void look_up_sites(struct itt_samples *itt, struct sample_records *records,
                          struct event *events, size_t count) {
    const struct itt_site *sites = itt->sites.items;
    const uint32_t *slots = itt->slots;
    for (size_t i = 0; i < count; i++) {
        const struct itt_site *site = &sites[records->guesses[i] = slots[records->guesses[i]]];
        __builtin_prefetch(site);
        __builtin_prefetch(&site->detail_id); /* half of them span two cache lines */
    }
    for (size_t i = 0; i < count; i++) {
        const struct itt_site *site = &sites[records->guesses[i]];
        if (site == sites || !same_site(site, site_of(records->bytes[i])))
            site = find_or_add(itt, records->bytes[i]);
        events[i].detail = site->detail;
        events[i].detail_id = site->detail_id;
    }
}

/* Takes the records up to the next fault. Without events it only counts their samples. */
ALWAYS_INLINE size_t take_sound_records(struct itt_samples *itt, size_t most, bool has_events,
                                        struct event *events) {
    struct span window = input_peek(itt->stream->input, most * SAMPLE_BYTES);
    const char *at = window.data;
    const char *last = NULL;
    const char *end = window.data + window.size - MIN(window.size, SAMPLE_BYTES - 1);
    const uint32_t *slots = itt->slots;
    size_t slot_count = itt->slot_count;
    uint64_t tick = itt->tick;
    struct sample_records records;
    size_t taken = 0;
    while (at < end) {
        uint32_t count = 0;
        if (is_repeat(at, &count)) {
            if (!last)
                break;
            if (has_events)
                events[taken - 1].count += count;
            tick += count;
            at += REPEAT_BYTES;
            continue;
        }
        if (load_le32(at + TICK_AT) != (uint32_t)(tick + 1))
            break;
        tick++;
        if (has_events) {
            records.bytes[taken] = at;
            records.guesses[taken] = first_slot(site_of(at), slot_count);
            __builtin_prefetch(&slots[records.guesses[taken]]);
            events[taken++] = (struct event){.time_ns = tick * NS_PER_MS, .count = 1};
        }
        last = at;
        at += SAMPLE_BYTES;
    }
    look_up_sites(itt, &records, events, taken);
    if (last)
        remember(itt, last);
    itt->tick = tick;
    input_consume(itt->stream->input, (size_t)(at - window.data));
    return taken;
}

/* A record that may be at fault is taken with care, and then all the sound ones after it in bulk.
 */
void itt_samples_read(struct itt_samples *itt) {
    struct reader *reader = itt->stream->reader;
    struct batch *batch = reader->batch;
    bool counts_only = reader->hints->counts_only;
    const struct detail *plain =
        tables_detail(reader->tables, &(struct detail){.period_ns = NS_PER_MS});
    if (!VECTOR_RESERVE(&batch->events, BATCH_ITEMS + 1) || !prepare_sites(itt))
        return;
    while (!itt->stream->ended && !batch_is_full(batch)) {
        struct run run;
        itt_samples_next(itt, &run);
        if (run.count && counts_only) {
            take_sound_records(itt, BATCH_ITEMS, false, NULL);
            batch_add_event(batch, plain, run.tick * NS_PER_MS, itt->tick + 1 - run.tick);
        } else if (run.count) {
            batch_add_event(batch, find_or_add(itt, itt->latest)->detail, run.tick * NS_PER_MS,
                            run.count);
            batch->events.count += take_sound_records(itt, BATCH_ITEMS - batch->events.count, true,
                                                      batch->events.items + batch->events.count);
        }
    }
}

void itt_samples_free(struct itt_samples *itt) {
    VECTOR_FREE(&itt->sites);
    free(itt->slots);
}
