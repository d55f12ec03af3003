#include "symbols/sharers.h"

#include "base/demangle.h"
#include "base/limits.h"
#include "base/shared_name.h"

/* A large C++ program folds thousands of empty functions into one. */
enum { LONGEST_LIST = 4 * KIB };

/* A clone's symbol has a suffix, as in "f.part.0" or "f() (.cold)". Rust and C's "..." have dots of
 * their own. */
static void add_spelling(struct buffer *out, const char *symbol) {
    struct span name = span_of(symbol);
    if (!span_split(name, " (.", &name, NULL) && !span_split(name, " [clone .", &name, NULL) &&
        !span_contains(name, "..") && !span_starts(name, "."))
        span_split(name, ".", &name, NULL);
    demangle(out, name);
}

void sharers_add(struct sharers *sharers, const char *symbol) {
    struct buffer spelling = {0};
    add_spelling(&spelling, symbol);
    if (pool_id(pool_add_text(&sharers->spellings, buffer_span(&spelling))) >
        sharers->symbols.count)
        VECTOR_PUSH(&sharers->symbols, symbol);
    buffer_free(&spelling);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sharers_add_name(struct buffer *out, const struct sharers *sharers) {
    VECTOR(const char *) sorted = {0};
    for (size_t id = 1; id <= pool_count(&sharers->spellings); id++)
        VECTOR_PUSH(&sorted, pool_at(&sharers->spellings, id));
    VECTOR_SORT(&sorted, compare_texts);
    size_t start = out->size;
    size_t listed = 0;
    for (; listed < sorted.count && (listed < 2 || out->size - start < LONGEST_LIST); listed++)
        buffer_printf(out, "%s%s", listed ? SHARED_NAME_SEPARATOR : "", sorted.items[listed]);
    if (listed < sorted.count)
        buffer_printf(out, SHARED_NAME_SEPARATOR "%zu more", sorted.count - listed);
    VECTOR_FREE(&sorted);
}

/* GCC gives a static function of C++ only its bare name, with no scope and no parameters. */
static bool has_bare_name(struct span spelling, struct span bare) {
    for (struct span before, after = spelling;
         bare.size && span_split(after, bare.data, &before, &after);)
        if (span_starts(after, "(") &&
            (!before.size || span_ends(before, "::") || span_ends(before, " ")))
            return true;
    return false;
}

static bool is_spelling_of(struct span spelling, struct buffer *dwarf_spelling) {
    struct span wanted = span_of(buffer_text(dwarf_spelling));
    return span_equal(spelling, wanted) || has_bare_name(spelling, wanted);
}

const char *sharers_find(const struct sharers *sharers, const char *dwarf_name) {
    struct buffer wanted = {0};
    const char *found = NULL;
    size_t matches = 0;
    add_spelling(&wanted, dwarf_name);
    for (size_t i = 0; i < sharers->symbols.count; i++) {
        if (is_spelling_of(pool_span(pool_at(&sharers->spellings, i + 1)), &wanted)) {
            found = sharers->symbols.items[i];
            matches++;
        }
    }
    buffer_free(&wanted);
    return matches == 1 ? found : NULL;
}

void sharers_free(struct sharers *sharers) {
    VECTOR_FREE(&sharers->symbols);
    pool_free(&sharers->spellings);
}

bool symbol_is_of(const char *symbol, const char *dwarf_name) {
    if (!symbol || !dwarf_name || !strcmp(symbol, dwarf_name))
        return symbol && dwarf_name;
    struct buffer spellings[2] = {{0}};
    add_spelling(&spellings[0], symbol);
    add_spelling(&spellings[1], dwarf_name);
    bool is_of = is_spelling_of(buffer_span(&spellings[0]), &spellings[1]);
    buffer_free(&spellings[0]);
    buffer_free(&spellings[1]);
    return is_of;
}
