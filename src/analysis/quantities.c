/* Adds up the values that samples carry, such as cycles or bytes. */
#include "analysis/rows.h"

/* For the name of a value. */
struct known_quantity {
    const char *unit;
    struct quantity *quantity;
};

static bool is_wanted(const struct call_table *table, struct quantity_key key) {
    const char *wanted = table->asked_value ? table->asked_value : table->part.default_value;
    return table->asks_cpu ? is_cpu_quantity(key.name, key.unit)
                           : !wanted || !strcmp(wanted, key.name);
}

static struct quantity *quantity_of(struct call_table *table, const struct batch *batch,
                                    const struct detail *sample, size_t index) {
    struct known_quantity *known = CACHED(&table->of_quantities, batch->tables,
                                          struct known_quantity, value_name(sample, index));
    if (!known)
        return NULL;
    if (!known->quantity || known->unit != value_unit(sample, index)) {
        struct quantity_key key;
        known->unit = value_unit(sample, index);
        key.name = tables_import_string(&table->stacks.sites, value_name(sample, index));
        key.unit = tables_import_string(&table->stacks.sites, known->unit);
        known->quantity = key.name ? POOL_ENTRY(&table->quantities, struct quantity, key) : NULL;
    }
    if (known->quantity && !table->part.counted && is_wanted(table, known->quantity->key))
        table->part.counted = known->quantity;
    return known->quantity;
}

static void add_signed(int64_t *sum, int64_t amount) {
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = amount < 0 ? INT64_MIN : INT64_MAX;
}

uint64_t row_add_values(struct call_table *table, const struct batch *batch,
                        const struct event *event, uint32_t row) {
    int64_t weight = 0;
    for (size_t i = 0; i < value_count(event->detail); i++) {
        struct quantity *quantity = quantity_of(table, batch, event->detail, i);
        int64_t *sum = quantity ? MEMO_AT(&quantity->sums, int64_t, row) : NULL;
        int64_t value = batch_value(batch, event, i);
        int64_t amount = 0;
        if (!sum)
            break;
        if (__builtin_mul_overflow(value, event->count, &amount))
            amount = value < 0 ? INT64_MIN : INT64_MAX;
        add_signed(sum, amount);
        if (quantity == table->part.counted) {
            add_signed(&weight, amount);
            table->part.squared_values += (double)amount * (double)value;
        }
    }
    return (uint64_t)MAX(weight, 0);
}
