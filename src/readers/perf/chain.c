#include "readers/perf/chain.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static struct perf_symbol parse_symbol(struct tables *tables, struct span text) {
    struct perf_frame parsed = {0};
    perf_parse_symbol(text, &parsed);
    const char *function = tables_function(tables, parsed.function);
    return (struct perf_symbol){function, tables_string(tables, parsed.module), parsed.is_inlined,
                                .has_module = parsed.has_module};
}

struct known_symbol {
    struct line_key key;
    struct perf_symbol symbol;
};

static struct known_symbol *find_symbol(struct pool *symbols, struct tables *tables,
                                        const struct perf_frame_line *line) {
    size_t count = pool_count(symbols);
    struct known_symbol *known = POOL_ENTRY(symbols, struct known_symbol, line->key);
    if (pool_count(symbols) > count && known) {
        known->symbol = parse_symbol(tables, line->symbol);
        tables->weight += ENTRY_WEIGHT; /* so that a restart bounds this cache too */
    }
    return known;
}

static size_t recent_slot(struct line_key key) {
    enum { RECENT_SYMBOLS = 1 << 15 };
    return (key.before ^ key.after) % RECENT_SYMBOLS;
}

void perf_symbol_prefetch(const struct perf_chain *chain, const struct perf_frame_line *line) {
    const struct memo *recent = &chain->symbols.by_number;
    if (recent_slot(line->key) >= MEMO_COUNT(recent, struct known_symbol))
        return;
    const char *slot = recent->values + recent_slot(line->key) * sizeof(struct known_symbol);
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + sizeof(struct known_symbol) - 1);
}

/* A key is a hash already, so most are found among the recent ones with no other. */
struct perf_symbol *perf_symbol_of(struct perf_chain *chain, struct tables *tables,
                                   const struct perf_frame_line *line) {
    struct known_symbol *recent =
        MEMO_AT(cache_memo(&chain->symbols, tables), struct known_symbol, recent_slot(line->key));
    if (recent && recent->key.before == line->key.before && recent->key.after == line->key.after)
        return &recent->symbol;
    const struct known_symbol *known =
        recent ? find_symbol(cache_pool(&chain->symbols, tables), tables, line) : NULL;
    if (!known)
        return NULL;
    *recent = *known;
    return &recent->symbol;
}

static const struct frame *label_of(struct tables *tables, const struct perf_symbol *symbol) {
    struct frame frame = {.function = symbol->function};
    if (!frame.function && !symbol->module)
        frame.flags = FRAME_STRAY;
    else if (!frame.function)
        frame.mapping =
            tables_unplaced(tables, tables_module(tables, pool_span(symbol->module), span_of("")));
    return tables_frame(tables, &frame);
}

void perf_chain_add(struct perf_chain *chain, struct perf_tasks *tasks, const struct reader *reader,
                    struct perf_symbol *symbol, const struct perf_spot *spot) {
    if (!VECTOR_RESERVE(&chain->links, chain->links.count + 1))
        return;
    struct perf_link *link = &chain->links.items[chain->links.count++];
    bool is_stray = chain->knows_code && symbol->has_module && !symbol->module &&
                    !symbol->function && !symbol->is_inlined;
    *link = (struct perf_link){.frame = {.function = symbol->function,
                                         .flags = (symbol->is_inlined ? FRAME_INLINED : 0) |
                                                  (is_stray ? FRAME_STRAY : 0)}};
    chain->knows_code |= symbol->module && spot->place <= INT64_MAX; /* the kernel is above */
    chain->has_strays |= is_stray;
    chain->needs_places |= symbol->is_inlined && !symbol->function;
    if (reader->hints->labels_only && !chain->needs_places &&
        (symbol->function || symbol->module || is_stray)) {
        if (!symbol->label)
            symbol->label = label_of(reader->tables, symbol);
        link->label = symbol->label;
    } else {
        perf_place(tasks, reader->tables, symbol, *spot, &link->frame);
    }
}

/* An inlined frame has the place of the one that it is in. Without that one it is none. */
static void settle_inlined(struct frame *frame, const struct frame *outer) {
    if (outer && outer->address == frame->address) {
        frame->mapping = outer->mapping;
        frame->flags = outer->flags | FRAME_INLINED;
    } else {
        frame->flags = frame->mapping ? FRAME_HAS_ADDRESS : 0;
    }
}

static void settle(struct perf_chain *chain) {
    const struct frame *outer = NULL;
    for (size_t i = chain->links.count; i--;) {
        struct frame *frame = &chain->links.items[i].frame;
        if (frame->flags & FRAME_INLINED)
            settle_inlined(frame, outer);
        outer = frame;
    }
    VECTOR_EACH (link, &chain->links) {
        if (!(link->frame.flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET)))
            link->frame.address = 0;
    }
}

static const struct detail *intern_whole(struct perf_chain *chain, struct tables *tables,
                                         struct detail sample) {
    for (size_t i = chain->links.count; i--;)
        sample.stack = tables_push(tables, &chain->links.items[i].frame, sample.stack);
    return tables_detail(tables, &sample);
}

static const struct detail *add_new(const struct perf_chain *chain, struct tables *tables,
                                    struct detail *sample) {
    for (size_t i = chain->links.count; i--;)
        sample->stack = tables_new_stack(tables, chain->links.items[i].label, sample->stack);
    return tables_new_detail(tables, sample);
}

struct known_sample {
    XXH128_hash_t hash;
    const struct detail *detail;
};

/* One read of memory for the sample, where a pool takes several for each frame. */
static const struct detail *intern_labels(struct perf_chain *chain, struct tables *tables,
                                          struct detail sample) {
    enum { RECENT_SAMPLES = 1 << 16 };
    if (!VECTOR_RESERVE(&chain->key, 1 + chain->links.count))
        return NULL;
    size_t count = 0;
    chain->key.items[count++] = (const void *)sample.quantities;
    VECTOR_EACH (link, &chain->links) {
        if (!link->label)
            link->label = tables_frame(tables, &link->frame);
        chain->key.items[count++] = link->label;
    }
    XXH128_hash_t hash = XXH3_128bits((void *)chain->key.items, count * sizeof(void *));
    struct known_sample *known = MEMO_AT(cache_memo(&chain->samples, tables), struct known_sample,
                                         hash.low64 % RECENT_SAMPLES);
    if (known && !(known->detail && XXH128_isEqual(known->hash, hash)))
        *known = (struct known_sample){hash, add_new(chain, tables, &sample)};
    return known ? known->detail : NULL;
}

const struct detail *perf_chain_take(struct perf_chain *chain, const struct reader *reader,
                                     const struct detail *sample) {
    settle(chain);
    const struct detail *interned = reader->hints->labels_only
                                        ? intern_labels(chain, reader->tables, *sample)
                                        : intern_whole(chain, reader->tables, *sample);
    chain->links.count = 0;
    strays_count(&chain->strays, chain->has_strays);
    chain->needs_places = chain->knows_code = chain->has_strays = false;
    return interned;
}

void perf_chain_free(struct perf_chain *chain) {
    VECTOR_FREE(&chain->links);
    cache_free(&chain->symbols);
    cache_free(&chain->samples);
    VECTOR_FREE(&chain->key);
}
