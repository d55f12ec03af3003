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

/* From the shortest. The last is the whole name. */
enum form { FORM_BARE, FORM_NO_TEMPLATES, FORM_NO_PARAMETERS, FORMS };

static struct span form_of(const struct function *function, enum form form,
                           struct buffer *scratch) {
    scratch->size = 0;
    if (form == FORM_BARE)
        return span_of(function->short_name);
    name_add_collapsed(scratch, span_of(function->name), form == FORM_NO_TEMPLATES ? "<>" : "()");
    return buffer_span(scratch);
}

/* Gives that form to each function that it tells apart, and leaves the others in `open`. */
static void try_form(struct function_list *list, id_list *open, enum form form) {
    struct tally forms = {0};
    struct tally names = {0};
    struct buffer scratch = {0};
    VECTOR_EACH (id, open) { /* namesakes count once, since their qualifiers tell them apart */
        const struct function *function = function_at(list, *id);
        if (!function->qualifier || count_text(&names, span_of(function->name), 1) == 1)
            count_text(&forms, form_of(function, form, &scratch), 1);
    }
    size_t kept = 0;
    VECTOR_EACH (id, open) {
        struct function *function = function_at(list, *id);
        struct span text = form_of(function, form, &scratch);
        if (count_text(&forms, text, 0) > 1) {
            function->short_name = function->name;
            open->items[kept++] = *id;
        } else if (form != FORM_BARE) {
            function->short_name = arena_copy(&list->texts, text);
        }
    }
    open->count = kept;
    tally_free(&forms);
    tally_free(&names);
    buffer_free(&scratch);
}

void functions_shorten(struct function_list *list) {
    id_list open = {0};
    for (uint32_t id = 1; id <= function_count(list); id++)
        if (!function_at(list, id)->is_unnamed)
            VECTOR_PUSH(&open, id);
    for (enum form form = 0; form < FORMS; form++)
        try_form(list, &open, form);
    VECTOR_FREE(&open);
}

void function_add_label(struct buffer *out, const struct function *function, enum name_style style,
                        size_t room) {
    struct buffer label = {0};
    size_t taken = function->qualifier ? strlen(function->qualifier) + strlen(" []") : 0;
    name_add_elided(&label, span_of(style == NAME_SHORT ? function->short_name : function->name),
                    function->is_unnamed ? SIZE_MAX : room - MIN(taken, room));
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
