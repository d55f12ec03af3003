#include "readers/perf/chain.h"

static struct perf_symbol parse_symbol(struct tables *tables, struct span text) {
    struct perf_frame parsed = {0};
    perf_parse_symbol(text, &parsed);
    const char *function = tables_function(tables, parsed.function);
    return (struct perf_symbol){function, tables_string(tables, parsed.module), parsed.is_inlined,
                                parsed.has_module, NULL};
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

/* A key is a hash already, so most are found with no other. */
struct perf_symbol *perf_symbol_of(struct perf_chain *chain, struct tables *tables,
                                   const struct perf_frame_line *line) {
    enum { RECENT_SYMBOLS = 1 << 13 };
    struct line_key key = line->key;
    struct known_symbol **recent =
        MEMO_AT(cache_memo(&chain->symbols, tables), struct known_symbol *,
                (key.before ^ key.after) % RECENT_SYMBOLS);
    if (recent &&
        !(*recent && (*recent)->key.before == key.before && (*recent)->key.after == key.after))
        *recent = find_symbol(cache_pool(&chain->symbols, tables), tables, line);
    return recent && *recent ? &(*recent)->symbol : NULL;
}

static const struct frame *label_of(struct tables *tables, const struct perf_symbol *symbol) {
    struct frame frame = {.function = symbol->function};
    if (!frame.function)
        frame.mapping =
            tables_unplaced(tables, tables_module(tables, pool_span(symbol->module), span_of("")));
    return tables_frame(tables, &frame);
}

void perf_chain_add(struct perf_chain *chain, struct perf_tasks *tasks, const struct reader *reader,
                    struct perf_symbol *symbol, struct perf_spot spot) {
    if (!VECTOR_RESERVE(&chain->links, chain->links.count + 1))
        return;
    struct perf_link *link = &chain->links.items[chain->links.count++];
    *link = (struct perf_link){
        .frame = {.function = symbol->function, .flags = symbol->is_inlined ? FRAME_INLINED : 0}};
    chain->needs_places |= symbol->is_inlined && !symbol->function;
    if (reader->hints->labels_only && !chain->needs_places &&
        (symbol->function || symbol->module)) {
        if (!symbol->label)
            symbol->label = label_of(reader->tables, symbol);
        link->label = symbol->label;
    } else {
        perf_place(tasks, reader->tables, symbol, spot, &link->frame);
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

static bool is_bare_address(const struct perf_link *link) {
    return !link->label && !link->frame.mapping && link->frame.flags & FRAME_HAS_ADDRESS;
}

static const struct detail *add_new(const struct perf_chain *chain, struct tables *tables,
                                    struct detail *sample) {
    for (size_t i = chain->links.count; i--;) {
        const struct perf_link *link = &chain->links.items[i];
        sample->stack = tables_new_stack(
            tables, link->label ? link->label : tables_new_frame(tables, &link->frame),
            sample->stack);
    }
    return tables_new_detail(tables, sample);
}

/*
 * One lookup for the sample, in place of two for each frame. And none if it has a bare address:
 * those are mostly stray values, from code with no frame pointers, and seldom come twice.
 */
static const struct detail *intern_labels(struct perf_chain *chain, struct tables *tables,
                                          struct detail sample) {
    if (!VECTOR_RESERVE(&chain->key, 1 + chain->links.count))
        return NULL;
    uint32_t *word = chain->key.items;
    bool has_bare_address = false;
    *word++ = pool_id(sample.quantities);
    VECTOR_EACH (link, &chain->links) {
        if (!link->label && !is_bare_address(link))
            link->label = tables_frame(tables, &link->frame);
        has_bare_address |= !link->label;
        *word++ = pool_id(link->label);
    }
    if (has_bare_address)
        return add_new(chain, tables, &sample);
    const char *known = pool_add(cache_pool(&chain->samples, tables), chain->key.items,
                                 (size_t)(word - chain->key.items) * sizeof *word, 0);
    const struct detail **detail =
        known ? CACHED(&chain->samples, tables, const struct detail *, known) : NULL;
    if (detail && !*detail)
        *detail = add_new(chain, tables, &sample);
    return detail ? *detail : NULL;
}

const struct detail *perf_chain_take(struct perf_chain *chain, const struct reader *reader,
                                     const struct detail *sample) {
    settle(chain);
    const struct detail *interned = reader->hints->labels_only
                                        ? intern_labels(chain, reader->tables, *sample)
                                        : intern_whole(chain, reader->tables, *sample);
    chain->links.count = 0;
    chain->needs_places = false;
    return interned;
}

void perf_chain_free(struct perf_chain *chain) {
    VECTOR_FREE(&chain->links);
    cache_free(&chain->symbols);
    cache_free(&chain->samples);
    VECTOR_FREE(&chain->key);
}
