/* What functions are printed as, so that no two of a list read the same. */
#include "base/memo.h"
#include "base/text.h"
#include "functions/function.h"
#include "functions/spelling.h"

static struct span last_parts(struct span path, unsigned parts) {
    size_t start = path.size;
    while (start && (!strchr("/\\", path.data[start - 1]) || --parts))
        start--;
    return span_after(path, start);
}

void function_add_place(struct buffer *out, const struct function *function) {
    struct span path = path_settled(span_of(function->file));
    if (path.size && function->file_parts)
        buffer_add_span(out, last_parts(path, function->file_parts));
    else if (function->homonym)
        buffer_add_decimal(out, function->homonym);
    else
        buffer_add_text(out, UNKNOWN_QUALIFIER);
}

/* How often each text has come. A zeroed tally is empty. */
struct tally {
    struct pool texts;
    struct memo counts;
};

static uint32_t count_text(struct tally *tally, struct span text, uint32_t more) {
    uint32_t *count = MEMO(&tally->counts, uint32_t, pool_add_text(&tally->texts, text));
    return count ? *count += more : 0;
}

static void tally_free(struct tally *tally) {
    pool_free(&tally->texts);
    memo_free(&tally->counts);
}

static struct span name_in_module(const struct function *function, struct buffer *scratch) {
    scratch->size = 0;
    buffer_add(scratch, function->name, strlen(function->name) + 1);
    buffer_add(scratch, (const void *)&function->module, sizeof function->module);
    return buffer_span(scratch);
}

/* A function that has no module can only be told by its file. */
static void add_qualifier(struct buffer *out, const struct function *function,
                          bool is_in_other_modules) {
    if (function->has_namesake || !function->module)
        function_add_place(out, function);
    if (function->module && is_in_other_modules)
        buffer_printf(out, "%s%s", out->size ? ", " : "", function->module);
}

void functions_qualify(struct function_list *list) {
    struct tally tally = {0};
    struct buffer scratch = {0};
    VECTOR_EACH (function, &list->all) {
        if (!function->is_unnamed)
            count_text(&tally, span_of(function->name), 1);
        if (function->has_namesake)
            count_text(&tally, name_in_module(function, &scratch), 1);
    }
    VECTOR_EACH (function, &list->all) {
        uint32_t all = function->is_unnamed ? 1 : count_text(&tally, span_of(function->name), 0);
        if (all < 2)
            continue;
        uint32_t here =
            function->has_namesake ? count_text(&tally, name_in_module(function, &scratch), 0) : 1;
        scratch.size = 0;
        add_qualifier(&scratch, function, all > here);
        function->qualifier = arena_copy(&list->texts, buffer_span(&scratch));
    }
    tally_free(&tally);
    buffer_free(&scratch);
}

static int by_short_name_and_name(const void *a, const void *b) {
    const struct function *x = *(struct function *const *)a;
    const struct function *y = *(struct function *const *)b;
    int order = strcmp(x->short_name, y->short_name);
    return order ? order : strcmp(x->name, y->name);
}

/* The first of some functions, sorted by name, whose byte at `at` is `least` or more. */
static size_t first_from(struct function *const *sorted, size_t count, size_t at, int least) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if ((uint8_t)sorted[middle]->name[at] < least)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The bytes at which one name parts from the others that are sorted with it. */
static void find_telling_bytes(id_list *telling, const char *name, struct function *const *sorted,
                               size_t count) {
    telling->count = 0;
    for (uint32_t at = 0; !at || name[at - 1]; at++) {
        if (sorted[0]->name[at] == sorted[count - 1]->name[at])
            continue;
        VECTOR_PUSH(telling, at);
        size_t first = first_from(sorted, count, at, (uint8_t)name[at]);
        count = first_from(sorted, count, at, (uint8_t)name[at] + 1) - first;
        sorted += first;
    }
}

static void tell_apart(struct function_list *list, struct function *const *alike, size_t count) {
    id_list telling = {0};
    struct buffer outline = {0};
    for (size_t i = 0; i < count; i++) {
        find_telling_bytes(&telling, alike[i]->name, alike, count);
        outline.size = 0;
        name_add_outline(&outline, span_of(alike[i]->name), &telling);
        alike[i]->short_name = arena_copy(&list->texts, buffer_span(&outline));
        alike[i]->is_outlined = true;
    }
    VECTOR_FREE(&telling);
    buffer_free(&outline);
}

void functions_shorten(struct function_list *list) {
    VECTOR(struct function *) named = {0};
    struct tally tally = {0};
    VECTOR_EACH (function, &list->all)
        if (!function->is_unnamed)
            count_text(&tally, span_of(function->short_name), 1);
    VECTOR_EACH (function, &list->all)
        if (!function->is_unnamed && count_text(&tally, span_of(function->short_name), 0) > 1)
            VECTOR_PUSH(&named, function);
    tally_free(&tally);
    VECTOR_SORT(&named, by_short_name_and_name);
    for (size_t start = 0, end = 0; start < named.count; start = end) {
        struct function *const *alike = &named.items[start];
        while (end < named.count && !strcmp(named.items[end]->short_name, alike[0]->short_name))
            end++;
        /* If their names are the same too, their qualifiers tell them apart. */
        if (strcmp(alike[0]->name, named.items[end - 1]->name) != 0)
            tell_apart(list, alike, end - start);
    }
    VECTOR_FREE(&named);
}

void function_add_label(struct buffer *out, const struct function *function, enum name_style style,
                        size_t room) {
    struct buffer label = {0};
    struct span name = span_of(style == NAME_SHORT ? function->short_name : function->name);
    room -= MIN(room, function->qualifier ? strlen(function->qualifier) + strlen(" []") : 0);
    if (function->is_outlined && name.size > room) /* eliding would drop what tells it apart */
        buffer_add_text(&label, function->short_name);
    else
        name_add_elided(&label, name, function->is_unnamed ? SIZE_MAX : room);
    if (function->qualifier)
        buffer_printf(&label, " [%s]", function->qualifier);
    text_add_printable(out, buffer_span(&label));
    buffer_free(&label);
}

void json_function(struct json *json, const struct function *function) {
    json_text(json, "function", function->name);
    if (!function->qualifier)
        return;
    struct buffer label = {0};
    buffer_printf(&label, "%s [%s]", function->name, function->qualifier);
    json_span(json, "label", buffer_span(&label));
    buffer_free(&label);
}
