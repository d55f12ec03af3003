/* The tree of all runs, with a lane for each side. */
#include "exporters/html/diff_page.h"

#include <math.h>

#include "exporters/html/document.h"

enum { MOST_FLAGGED = 500, LONGEST_FLAGGED = KIB };

static void add_flagged(struct json *json, const char *key, const struct ranking *changes,
                        bool failing) {
    size_t count = 0;
    struct buffer label = {0};
    json_open_list(json, key);
    VECTOR_EACH (each, changes) {
        const struct share_change *change = *each;
        bool is_flagged = failing ? change->fails : change->self.is_real || change->total.is_real;
        if (!is_flagged || strlen(change->function->name) > LONGEST_FLAGGED ||
            count++ >= MOST_FLAGGED)
            continue;
        label.size = 0;
        function_add_label(&label, change->function, NAME_WHOLE, SIZE_MAX);
        json_span(json, NULL, buffer_span(&label));
    }
    json_close_list(json);
    buffer_free(&label);
}

static void add_verdict(struct json *json, const struct comparison *comparison) {
    const struct share_comparison *shares = &comparison->shares;
    json_open_object(json, "diff");
    json_bool(json, "different", comparison->different);
    json_bool(json, "byTime", shares->has_time && comparison_is_by_time(comparison));
    json_open_list(json, "sides");
    for (size_t side = 0; side < SIDES; side++) {
        json_open_object(json, NULL);
        json_text(json, "name", comparison->names[side]);
        json_number(json, "runs", comparison->runs.sides[side].count);
        json_number(json, "missing", comparison->runs.counts[side].findings.missing);
        json_number(json, "time", (uint64_t)fmin(shares->whole.means[side], 1e19));
        json_close_object(json);
    }
    json_close_list(json);
    add_flagged(json, "real", &shares->ranked, false);
    add_flagged(json, "failing", &shares->ranked, true);
    json_close_object(json);
}

bool diff_page_write(struct comparison *comparison, struct buffer *out, tracemill_error *error) {
    if (!comparison->shares.ranked.count)
        return fail(error, TRACEMILL_USAGE, "a page needs samples or calls on both sides");
    struct call_tree *tree = &comparison->shares.tree;
    const struct table_part *after = &comparison->runs.sides[AFTER].items[0].part;
    if (!call_tree_add_up(tree))
        return fail_memory(error);
    struct document document = {.page.first_row_after = after->first_row};
    document_begin(&document, out, tree);
    json_text(&document.data, "title", "Before and after");
    json_weights(&document.data, after, MIN(tree->nodes.total[0], UNKNOWN - 1));
    add_verdict(&document.data, comparison);
    bool is_written = document_finish(&document, error);
    document_free(&document);
    return is_written;
}
