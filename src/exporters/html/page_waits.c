#include "exporters/html/page_waits.h"

#include "exporters/html/page_rows.h"

enum { MOST_WAITS = 1000, LONGEST_OBJECT = 160, LONGEST_NAME = 56 };

struct page_wait {
    struct page_wait_key {
        const struct wait *wait;
        struct place where;
        uint32_t holder_row;
        uint16_t is_deadlock, is_idle;
    } key;
    uint64_t weight;
    uint32_t place;
};

static struct page_wait_key key_of(struct page_waits *waits, uint32_t row) {
    const struct row_context *context = row_context(waits->analysis.tree->table, row);
    if (!context->wait)
        return (struct page_wait_key){0};
    struct row_wait known = waits_of_row(&waits->analysis, row);
    return (struct page_wait_key){context->wait, waits_place(&waits->analysis, row),
                                  known.holder_row, known.is_deadlock, context->is_idle};
}

static int most_telling_first(const void *left, const void *right) {
    const struct page_wait *a = RANKED(struct page_wait, left);
    const struct page_wait *b = RANKED(struct page_wait, right);
    if (a->key.is_deadlock != b->key.is_deadlock)
        return COMPARE(b->key.is_deadlock, a->key.is_deadlock);
    if (a->key.is_idle != b->key.is_idle)
        return COMPARE(a->key.is_idle, b->key.is_idle);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

void page_waits_choose(struct page_waits *waits, const struct call_tree *tree) {
    if (!waits_build(&waits->analysis, tree))
        return;
    EACH_ROW (row, &tree->table->part) {
        struct page_wait_key key = key_of(waits, row);
        uint64_t weight = row_weight(tree->table, row);
        struct page_wait *wait =
            key.wait && weight ? POOL_ENTRY(&waits->all, struct page_wait, key) : NULL;
        if (wait)
            wait->weight += weight;
    }
    waits->kept = rank_entries(&waits->all, most_telling_first);
    waits->kept.count = MIN(waits->kept.count, MOST_WAITS);
    for (size_t i = 0; i < waits->kept.count; i++)
        ((struct page_wait *)waits->kept.items[i])->place = (uint32_t)i + 1;
}

uint32_t page_wait_place(struct page_waits *waits, uint32_t row) {
    if (!waits->kept.count)
        return 0;
    struct page_wait_key key = key_of(waits, row);
    const struct page_wait *wait = key.wait ? pool_find(&waits->all, &key, sizeof key) : NULL;
    return wait && wait->place <= waits->kept.count ? wait->place : 0;
}

static void add_where(struct json *json, const char *key, const struct call_tree *tree,
                      struct place where) {
    const uint32_t functions[] = {where.function, where.caller};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(functions) && functions[i]; i++) {
        buffer_add_text(&text, i ? " < " : "");
        function_add_label(&text, function_at(&tree->functions.list, functions[i]), NAME_SHORT,
                           LONGEST_NAME);
    }
    json_span(json, key, buffer_span(&text));
    buffer_free(&text);
}

void json_page_waits(struct json *json, struct page_waits *waits, const struct page_rows *page) {
    json_open_list(json, "waits");
    VECTOR_EACH (each, &waits->kept) {
        const struct page_wait_key *key = *each;
        const struct page_row *holder = key->holder_row ? page_row_of(page, key->holder_row) : NULL;
        json_open_object(json, NULL);
        json_text(json, "kind", wait_kind_name(key->wait->kind));
        json_span(json, "object", span_first(pool_span(key->wait->object), LONGEST_OBJECT));
        add_where(json, "where", page->tree, key->where);
        json_number(json, "holder", key->wait->holder);
        json_number(json, "holderRow", holder ? pool_id(holder) - 1 : UNKNOWN);
        if (holder)
            add_where(json, "holderWhere", page->tree,
                      waits_place(&waits->analysis, key->holder_row));
        json_flag(json, "deadlock", key->is_deadlock);
        json_close_object(json);
    }
    json_close_list(json);
    json_number(json, "otherWaits", pool_count(&waits->all) - waits->kept.count);
}

void page_waits_free(struct page_waits *waits) {
    waits_free(&waits->analysis);
    pool_free(&waits->all);
    VECTOR_FREE(&waits->kept);
}
