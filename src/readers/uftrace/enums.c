#include "readers/uftrace/enums.h"

#include <inttypes.h>

#include "readers/uftrace/files.h"

/* Of two with one value, uftrace shows the later. */
static int compare_enumerators(const void *left, const void *right) {
    const struct enumerator *a = left;
    const struct enumerator *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(b->order, a->order);
}

/* An integer as C writes it. */
static uint64_t parse_constant(struct span text) {
    uint64_t magnitude = 0;
    bool is_negative = span_take(&text, "-");
    unsigned base = span_take(&text, "0x") ? 16 : span_starts(text, "0") ? 8 : 10;
    span_take_number(&text, base, &magnitude);
    return is_negative ? 0 - magnitude : magnitude;
}

static void define(struct enum_set *set, struct span name, struct span body) {
    if (pool_id(pool_add_text(&set->names, name)) != set->types.count + 1 ||
        !VECTOR_RESERVE(&set->types, set->types.count + 1))
        return;
    struct enum_type type = {0};
    uint64_t value = 0;
    for (struct span item, constant; take_item(&body, ",", &item); value++) {
        if (span_split(item, "=", &item, &constant))
            value = parse_constant(span_trim(constant));
        if (span_trim(item).size)
            VECTOR_PUSH(&type.enumerators,
                        (struct enumerator){(int64_t)value, type.enumerators.count,
                                            arena_copy(&set->arena, span_trim(item))});
    }
    VECTOR_SORT(&type.enumerators, compare_enumerators);
    set->types.items[set->types.count++] = type;
}

void enums_define(struct enum_set *set, struct span definitions) {
    for (struct span text, name, body; take_item(&definitions, ";", &text);) {
        text = span_trim(text);
        if (span_take(&text, "enum ") && span_take_suffix(&text, "}") &&
            span_split(text, "{", &name, &body))
            define(set, span_trim(name), body);
    }
}

const struct enum_type *enums_find(const struct enum_set *set, struct span name) {
    size_t id = pool_id(pool_find(&set->names, name.data, name.size));
    return id && id <= set->types.count ? &set->types.items[id - 1] : NULL;
}

/* Takes off each enumerator that fits, the largest first, as uftrace does. Returns the rest. */
static int64_t add_flags(struct buffer *out, const struct enum_type *type, int64_t value) {
    const char *separator = "";
    VECTOR_EACH (flag, &type->enumerators) {
        if (flag->value <= value) {
            value = (int64_t)((uint64_t)value - (uint64_t)flag->value);
            buffer_printf(out, "%s%s", separator, flag->name);
            separator = "|";
        }
        if (!value)
            break;
    }
    return value;
}

void enum_add_value(struct buffer *out, const struct enum_type *type, int64_t value) {
    /* A register may hold anything above the 32 bits of an int. */
    int64_t narrow = (int32_t)value;
    size_t start = out->size;
    if (type) {
        VECTOR_EACH (enumerator, &type->enumerators) {
            if (enumerator->value == value || enumerator->value == narrow) {
                buffer_add_text(out, enumerator->name);
                return;
            }
        }
        narrow = add_flags(out, type, narrow);
    }
    if (out->size == start)
        buffer_printf(out, "%" PRId64, narrow);
    else if (narrow)
        buffer_printf(out, "+%#" PRIx64, (uint64_t)narrow);
}

void enums_free(struct enum_set *set) {
    VECTOR_EACH (type, &set->types)
        VECTOR_FREE(&type->enumerators);
    VECTOR_FREE(&set->types);
    pool_free(&set->names);
    arena_free(&set->arena);
}
