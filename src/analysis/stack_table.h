/*
 * A trace's distinct stacks, numbered, and kept past the restarts of its tables.
 *
 * A stack is a node of a tree, whose item is a location. A location is a site and an address, and a
 * site is a frame without its address. So millions of bare addresses share one site.
 */
#pragma once

#include "analysis/tree.h"
#include "model/batch.h"
#include "model/cache.h"

/* How much of a frame is kept. Each keeps all that the one before does. */
enum precision {
    PRECISION_FUNCTION, /* what says which function it is in */
    PRECISION_LINE,     /* its line, and for unnamed code its offset in the module */
    PRECISION_ADDRESS,
};

/* A zeroed table needs only its precision. */
struct stack_table {
    enum precision precision;
    struct tables sites;         /* its frames are the sites */
    struct pair_table regions;   /* the high half of an address, and a site */
    struct pair_table locations; /* the low half, and a region */
    struct tree tree;

    struct cache of_stacks, of_frames, of_strings, of_mappings;
    struct memo next_calls; /* by stack: the one that was entered after it last time */
    uint32_t last_call;
    VECTOR(const struct stack *) path;
    struct frame last_site_key; /* frames in a row mostly share a site */
    uint32_t last_site, last_region;
};

/* These give 0 only if there is no memory. The empty stack is one frame that says nothing. */
uint32_t stack_table_add(struct stack_table *table, const struct tables *source,
                         const struct stack *stack);

/* A stack of the table, and one more frame, which may be NULL. */
uint32_t stack_table_add_call(struct stack_table *table, const struct tables *source,
                              const struct frame *frame, uint32_t caller);

/* The same for a trace of calls. It is quick if they come in an order that they had before. */
uint32_t stack_table_add_next_call(struct stack_table *table, const struct tables *source,
                                   const struct frame *frame, uint32_t caller);

/* The location of a frame whose parts outlive the table. */
uint32_t stack_table_locate(struct stack_table *table, struct frame frame);

/* For a frame that will soon be added. It helps if that is near the last, as bare addresses are. */
static inline void stack_table_prefetch(const struct stack_table *table,
                                        const struct frame *frame) {
    pair_prefetch(&table->locations, (uint32_t)frame->address, table->last_region);
}

static inline uint32_t location_count(const struct stack_table *table) {
    return pair_count(&table->locations);
}

static inline const struct frame *location_site(const struct stack_table *table,
                                                uint32_t location) {
    uint32_t region = pair_at(&table->locations, location).item;
    return pool_at(&table->sites.frames, pair_at(&table->regions, region).item);
}

static inline struct frame location_frame(const struct stack_table *table, uint32_t location) {
    struct pair low = pair_at(&table->locations, location);
    struct frame frame = *location_site(table, location);
    frame.address = (uint64_t)pair_at(&table->regions, low.item).scope << 32 | low.scope;
    return frame;
}

/* The innermost frame of a stack. */
static inline struct frame stack_frame(const struct stack_table *table, uint32_t stack) {
    return location_frame(table, tree_item(&table->tree, stack));
}

/* Remembers each site's text from one stack to the next. Zeroed, it is empty. */
struct folded_labels {
    struct memo by_site;
    struct pool texts;
    id_list path;
    struct buffer scratch, label;
};

/* Adds "outer;inner". */
void stack_table_add_folded(const struct stack_table *table, uint32_t stack,
                            struct folded_labels *labels, struct buffer *out);
void folded_labels_free(struct folded_labels *labels);

/* Frees what only reading needs. Nothing may be added after this. */
void stack_table_end_reading(struct stack_table *table);

void stack_table_free(struct stack_table *table);
