#include "record/gdb/register_listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "readers/gdb/steps.h"

enum { LONGEST_LIST = 512 }; /* in bytes, so that a command stays within its bound */

/* GDB shows a vector register as every type that it could hold. The last is the widest. */
static struct span widest_view(struct span value) {
    struct span last;
    return span_starts(value, "{") && span_split_last(value, " = ", NULL, &last) &&
                   span_take_suffix(&last, "}")
               ? last
               : value;
}

static void take_rows(struct register_listing *listing, struct span text) {
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct span name;
        struct span value;
        const char *known =
            step_parse_register(line, &name, &value) ? pool_add_text(&listing->names, name) : NULL;
        if (pool_id(known) > listing->all.count)
            VECTOR_PUSH(&listing->all, (struct listed_register){
                                           known, .is_integer = span_starts(value, "0x") &&
                                                                !span_contains(line, "(raw ")});
        if (known && !memory_has_failed())
            buffer_set(&listing->all.items[pool_id(known) - 1].value, widest_view(value));
    }
}

/*
 * The id of the listed register that has this one's bits, or 0. Of xmm3, ymm3h and zmm3h only the
 * whole is listed, while a newer GDB says only of the parts that they changed.
 */
static uint32_t listed_id(const struct register_listing *listing, struct span name) {
    uint32_t id = pool_id(pool_find(&listing->names, name.data, name.size));
    if (!span_take(&name, "xmm") && !span_take(&name, "ymm") && !span_take(&name, "zmm"))
        return id;
    span_take_suffix(&name, "h");
    for (const char *width = "zy"; !id && *width; width++) {
        char whole[16];
        snprintf(whole, sizeof whole, "%cmm%.*s", *width, SPAN_FORMAT(name));
        id = pool_id(pool_find(&listing->names, whole, strlen(whole)));
    }
    return id;
}

static void learn_numbers(struct register_listing *listing, struct target *target,
                          uint64_t thread) {
    gdb_send(&target->gdb, "-data-list-register-names --thread %" PRIu64, thread);
    const struct mi_value *names =
        mi_find(target_answer(target, target->gdb.sent), "register-names");
    for (const struct mi_value *name = NULL; (name = mi_next(names, name));)
        VECTOR_PUSH(&listing->by_number, listed_id(listing, name->text));
}

/* By the text of GDB's number for it. NULL if it is not listed. */
static struct listed_register *numbered(const struct register_listing *listing, struct span text) {
    uint64_t number = 0;
    return span_to_decimal(text, &number) && number < listing->by_number.count &&
                   listing->by_number.items[number]
               ? &listing->all.items[listing->by_number.items[number] - 1]
               : NULL;
}

/* Since GDB was last asked. False if it cannot tell, as where one register cannot be read. */
static bool find_changed(struct register_listing *listing, struct target *target, uint64_t thread) {
    gdb_send(&target->gdb, "-data-list-changed-registers --thread %" PRIu64, thread);
    const struct mi_value *numbers =
        mi_find(target_answer(target, target->gdb.sent), "changed-registers");
    listing->integers.size = listing->others.size = 0;
    listing->updates++;
    for (const struct mi_value *item = NULL; (item = mi_next(numbers, item));) {
        struct listed_register *listed = numbered(listing, item->text);
        if (!listed || listed->changed_in == listing->updates)
            continue;
        listed->changed_in = listing->updates;
        if (listed->is_integer && listing->integers.size < LONGEST_LIST)
            buffer_printf(&listing->integers, " %.*s", SPAN_FORMAT(item->text));
        else
            buffer_printf(&listing->others, " %s", listed->name);
    }
    return numbers;
}

/* GDB writes a console's text byte by byte, so that serves only where MI has another form. */
static void read_changed(struct register_listing *listing, struct target *target, uint64_t thread) {
    if (listing->others.size)
        take_rows(listing, target_console(target, thread, "info all-registers%s",
                                          buffer_text(&listing->others)));
    if (!listing->integers.size)
        return;
    gdb_send(&target->gdb, "-data-list-register-values --thread %" PRIu64 " x%s", thread,
             buffer_text(&listing->integers));
    const struct mi_value *values =
        mi_find(target_answer(target, target->gdb.sent), "register-values");
    for (const struct mi_value *item = NULL; (item = mi_next(values, item));) {
        struct listed_register *listed = numbered(listing, mi_text(item, "number"));
        if (listed)
            buffer_set(&listed->value, mi_text(item, "value"));
    }
}

void register_listing_update(struct register_listing *listing, struct target *target,
                             uint64_t thread) {
    if (find_changed(listing, target, thread) && listing->by_number.count)
        read_changed(listing, target, thread);
    else
        take_rows(listing, target_console(target, thread, "info all-registers"));
    if (!listing->by_number.count && !memory_has_failed())
        learn_numbers(listing, target, thread);
}

void register_listing_free(struct register_listing *listing) {
    VECTOR_EACH (listed, &listing->all)
        buffer_free(&listed->value);
    pool_free(&listing->names);
    VECTOR_FREE(&listing->all);
    VECTOR_FREE(&listing->by_number);
    buffer_free(&listing->integers);
    buffer_free(&listing->others);
}
