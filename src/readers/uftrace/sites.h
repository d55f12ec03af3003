/* From a call's address to its function and its details, which are worked out once. */
#pragma once

#include "readers/uftrace/record.h"

enum { SITE_DEPTHS = 8, RECENT_SITE_BITS = 17 };

/* An address that calls have, at a few neighbouring depths. */
struct site {
    uint64_t key[3]; /* the address, the depths and the placement, as numbers */
    const struct placement *placement;
    struct traced_symbol *symbol;
    const struct stack *stack;
    struct span function; /* for messages */
    enum call_effect effect;
    const struct thread *thread; /* that the details are of */
    struct known_detail {
        const struct detail *detail; /* without values */
        uint32_t id;                 /* here, so that a record need not touch the detail */
    } details[SITE_DEPTHS][SIDES];
};

/* A cache in front of the pool of sites, which would have to hash each record. */
struct recent_site {
    uint64_t word, epoch; /* the word has no type, and only the depth's high bits */
    struct site *site;
};

/* NULL on failure. Use site_of(), which remembers the answer. */
struct site *site_find(struct task_records *records, struct record record);

void site_make_details(struct tables *tables, struct site *site, uint32_t depth);

static inline uint64_t site_word(struct record record) {
    return (record.word >> 6) / SITE_DEPTHS;
}

static inline struct recent_site *recent_site_for(const struct task_records *records,
                                                  struct record record) {
    uint64_t hash = site_word(record) * UINT64_C(0x9e3779b97f4a7c15);
    return &records->recent_sites[hash >> (64 - RECENT_SITE_BITS)];
}

static inline struct site *site_of(struct task_records *records, struct record record) {
    struct recent_site *recent = recent_site_for(records, record);
    if (recent->word != site_word(record) || recent->epoch != records->epoch)
        *recent =
            (struct recent_site){site_word(record), records->epoch, site_find(records, record)};
    return recent->site;
}

/* Thousands of sites outgrow the processor's cache. Bytes that are no records do no harm here. */
ALWAYS_INLINE void fetch_ahead(const struct task_records *records, struct span bytes) {
    enum { NEAR = 6 * RECORD_BYTES, FAR = 12 * RECORD_BYTES };
    if (bytes.size < FAR + RECORD_BYTES)
        return;
    __builtin_prefetch(recent_site_for(records, record_at(records, span_after(bytes, FAR))));
    struct record near = record_at(records, span_after(bytes, NEAR));
    const struct recent_site *recent = recent_site_for(records, near);
    if (recent->epoch == records->epoch && recent->site) {
        __builtin_prefetch(&recent->site->function);
        __builtin_prefetch(recent->site->details[depth_of(near) % SITE_DEPTHS]);
    }
}

static inline enum side side_of(struct record record) {
    return type_of(record) == RECORD_ENTRY ? SIDE_ARGUMENTS : SIDE_RESULT;
}

static inline struct detail detail_of(const struct site *site, enum side side, uint32_t depth) {
    return (struct detail){.type = side == SIDE_ARGUMENTS ? TRACEMILL_ENTRY : TRACEMILL_EXIT,
                           .flags = DETAIL_HAS_DEPTH,
                           .thread = site->thread,
                           .stack = site->stack,
                           .call.depth = depth};
}

ALWAYS_INLINE void add_without_values(struct reader *reader, struct site *site,
                                      struct record record) {
    const struct known_detail *known =
        &site->details[depth_of(record) % SITE_DEPTHS][side_of(record)];
    if (!known->detail)
        site_make_details(reader->tables, site, depth_of(record));
    if (known->detail)
        VECTOR_PUSH(&reader->batch->events,
                    (struct event){record.time_ns, 1, known->detail, known->id, 0});
}
