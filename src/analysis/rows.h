/* For the parts of the call table that fill its rows. */
#pragma once

#include "analysis/call_table.h"

/* These find or add a row. They give 0 if there is no memory. */
uint32_t row_for(struct call_table *table, struct row_context context, uint32_t input,
                 uint32_t stack);
uint32_t row_for_sample(struct call_table *table, const struct batch *batch,
                        const struct detail *detail);

static inline void row_add_amount(struct call_table *table, uint32_t row, unsigned amount,
                                  uint64_t more) {
    uint64_t *sum = more ? MEMO_AT(&table->amounts[amount], uint64_t, row) : NULL;
    if (sum)
        *sum = amount == AMOUNT_LONGEST_NS ? MAX(*sum, more) : saturating_add(*sum, more);
}

/* In quantities.c. Returns the event's weight by the quantity that is counted. */
uint64_t row_add_values(struct call_table *table, const struct batch *batch,
                        const struct event *event, uint32_t row);
