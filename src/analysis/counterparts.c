#include "analysis/counterparts.h"

#include "analysis/names.h"

/* The names that are alike but for what different sources of names disagree on. */
struct family {
    const char *loose_name;
    const char *shortest;
    bool is_on[SIDES];
    bool is_spelt_alike; /* one of them is on both sides, so the others are other functions */
};

/* The names that are alike but for what differs between builds. */
struct spelling {
    const char *stable_name;
    const char *name; /* as the runs have it, unless they differ */
    struct family *family;
    bool is_on[SIDES], has_namesakes;
};

static struct spelling *spelling_of(struct counterparts *counterparts,
                                    const struct function *function) {
    struct buffer *scratch = &counterparts->scratch;
    scratch->size = 0;
    if (function->is_unnamed || function->is_thread)
        buffer_add_span(scratch, pool_span(function->name));
    else
        name_add_stable(scratch, pool_span(function->name));
    const char *key = pool_add_text(&counterparts->texts, buffer_span(scratch));
    return key ? POOL_ENTRY(&counterparts->spellings, struct spelling, key) : NULL;
}

static struct family *family_of(struct counterparts *counterparts, const struct function *function,
                                const char *stable_name) {
    const char *key = stable_name;
    if (!function->is_unnamed && !function->is_thread) {
        counterparts->scratch.size = 0;
        name_add_loose(&counterparts->scratch, pool_span(stable_name));
        key = pool_add_text(&counterparts->texts, buffer_span(&counterparts->scratch));
    }
    return key ? POOL_ENTRY(&counterparts->families, struct family, key) : NULL;
}

void counterparts_learn(struct counterparts *counterparts, const struct function_table *table,
                        enum side side) {
    for (size_t id = 1; id <= pool_count(&table->functions); id++) {
        const struct function *function = pool_at(&table->functions, id);
        struct spelling *spelling = spelling_of(counterparts, function);
        if (spelling && !spelling->family)
            spelling->family = family_of(counterparts, function, spelling->stable_name);
        if (!spelling || !spelling->family)
            return;
        const char *name = pool_add_text(&counterparts->texts, pool_span(function->name));
        struct family *family = spelling->family;
        spelling->name = !spelling->name || spelling->name == name ? name : spelling->stable_name;
        spelling->has_namesakes |= function->has_namesake;
        spelling->is_on[side] = true;
        family->is_spelt_alike |= spelling->is_on[!side];
        family->is_on[side] = true;
        if (!family->shortest ||
            pool_key_size(spelling->stable_name) < pool_key_size(family->shortest))
            family->shortest = spelling->stable_name;
    }
}

struct counterpart counterpart_of(struct counterparts *counterparts,
                                  const struct function *function) {
    const struct spelling *spelling = spelling_of(counterparts, function);
    const struct family *family = spelling ? spelling->family : NULL;
    if (!family)
        return (struct counterpart){0};
    if (!family->is_spelt_alike && family->is_on[BEFORE] && family->is_on[AFTER])
        return (struct counterpart){family->shortest, family->shortest};
    struct function labelled = *function;
    labelled.name = spelling->name;
    labelled.has_namesake = spelling->has_namesakes && (function->file || function->homonym);
    return (struct counterpart){
        spelling->name,
        pool_add_text(&counterparts->texts, function_label(&labelled, &counterparts->scratch))};
}

void counterparts_free(struct counterparts *counterparts) {
    pool_free(&counterparts->texts);
    pool_free(&counterparts->spellings);
    pool_free(&counterparts->families);
    buffer_free(&counterparts->scratch);
}
