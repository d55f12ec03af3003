#include "functions/counterparts.h"

#include "functions/spelling.h"

/* The names that are alike but for what different sources of names disagree on. */
struct family {
    const char *loose_name;
    const char *shortest;
    bool is_on[2];
    bool is_spelt_alike; /* one of them is on both sides, so the others are other functions */
};

/* The names that are alike but for what differs between builds. */
struct spelling {
    const char *stable_name;
    const char *name; /* as the runs have it, unless they differ */
    struct family *family;
    bool is_on[2];
    uint16_t file_parts; /* the most that any run needs, or 0 if none has namesakes */
};

static struct spelling *spelling_of(struct counterparts *counterparts,
                                    const struct function *function) {
    struct buffer *scratch = &counterparts->scratch;
    scratch->size = 0;
    if (function->is_thread)
        buffer_add_span(scratch, span_of(function->name));
    else
        name_add_stable(scratch, span_of(function->name));
    const char *key = pool_add_text(&counterparts->texts, buffer_span(scratch));
    return key ? POOL_ENTRY(&counterparts->spellings, struct spelling, key) : NULL;
}

static struct family *family_of(struct counterparts *counterparts, const struct function *function,
                                const char *stable_name) {
    const char *key = stable_name;
    if (!function->is_thread) {
        counterparts->scratch.size = 0;
        name_add_loose(&counterparts->scratch, pool_span(stable_name));
        key = pool_add_text(&counterparts->texts, buffer_span(&counterparts->scratch));
    }
    return key ? POOL_ENTRY(&counterparts->families, struct family, key) : NULL;
}

void counterparts_learn(struct counterparts *counterparts, const struct function_list *functions,
                        bool is_after) {
    VECTOR_EACH (function, &functions->all) {
        struct spelling *spelling = spelling_of(counterparts, function);
        if (spelling && !spelling->family)
            spelling->family = family_of(counterparts, function, spelling->stable_name);
        if (!spelling || !spelling->family)
            return;
        const char *name = pool_add_text(&counterparts->texts, span_of(function->name));
        struct family *family = spelling->family;
        spelling->name = !spelling->name || spelling->name == name ? name : spelling->stable_name;
        if (function->has_namesake)
            spelling->file_parts = MAX(spelling->file_parts, MAX(function->file_parts, 1));
        spelling->is_on[is_after] = true;
        family->is_spelt_alike |= spelling->is_on[!is_after];
        family->is_on[is_after] = true;
        if (!family->shortest ||
            pool_key_size(spelling->stable_name) < pool_key_size(family->shortest))
            family->shortest = spelling->stable_name;
    }
}

/* Its name in the comparison, and how much of its file tells it from its namesakes there. */
static struct function as_compared(struct counterparts *counterparts,
                                   const struct function *function) {
    struct function compared = *function;
    const struct spelling *spelling =
        function->is_unnamed ? NULL : spelling_of(counterparts, function);
    const struct family *family = spelling ? spelling->family : NULL;
    compared.has_namesake = false;
    if (family && !family->is_spelt_alike && family->is_on[0] && family->is_on[1]) {
        compared.name = family->shortest;
    } else if (family) {
        compared.name = spelling->name;
        compared.file_parts = spelling->file_parts;
        compared.has_namesake = spelling->file_parts && (function->file || function->homonym);
    }
    return compared;
}

uint32_t counterpart_of(struct counterparts *counterparts, struct function_list *shared,
                        const struct function *function) {
    struct function compared = as_compared(counterparts, function);
    struct buffer *label = &counterparts->scratch;
    buffer_set(label, span_of(compared.name));
    size_t name_size = label->size;
    if (compared.has_namesake) {
        buffer_add_byte(label, '\0');
        function_add_place(label, &compared);
    }
    uint32_t *known = MEMO(&counterparts->by_label, uint32_t,
                           pool_add_text(&counterparts->texts, buffer_span(label)));
    if (!known || *known || memory_has_failed())
        return known ? *known : 0;
    compared.name = arena_copy(&shared->texts, buffer_span(label));
    compared.qualifier =
        compared.has_namesake && *compared.name ? compared.name + name_size + 1 : NULL;
    label->size = 0;
    name_add_short(label, span_of(compared.name), compared.is_alias);
    compared.short_name = compared.is_thread || compared.is_unnamed
                              ? NULL
                              : arena_copy(&shared->texts, buffer_span(label));
    return *known = function_add(shared, compared);
}

void counterparts_free(struct counterparts *counterparts) {
    pool_free(&counterparts->texts);
    pool_free(&counterparts->spellings);
    pool_free(&counterparts->families);
    memo_free(&counterparts->by_label);
    buffer_free(&counterparts->scratch);
}
