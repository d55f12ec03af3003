/* The tree of all runs, with a lane for each side. */
#include "exporters/html/diff_page.h"

#include <math.h>

#include "exporters/html/document.h"
#include "exporters/html/packed_table.h"

static uint64_t rounded(double amount) {
    return (uint64_t)fmin(round(amount), 1e18);
}

/* The page shows the very figures that were judged, and works out none of its own. */
static void add_changes(struct json *json, const char *key, const struct comparison *comparison,
                        const struct page_rows *page, bool of_totals) {
    const struct share_comparison *shares = &comparison->shares;
    struct packed_table packed = {0};
    for (uint32_t id = 0; id <= pair_count(&page->functions); id++) {
        const struct share_change *of_function =
            id ? &shares->changes[pair_at(&page->functions, id).item] : NULL;
        const struct change *change = !of_function ? &shares->whole
                                      : of_totals  ? &of_function->total
                                                   : &of_function->self;
        enum verdict verdict =
            of_function ? share_change_verdict(of_function) : comparison->of_whole;
        PACKED_ADD(&packed, change->weights[BEFORE], change->weights[AFTER],
                   rounded(change->growth.means[BEFORE]), rounded(change->growth.means[AFTER]),
                   change->is_real, change->growth_is_real, verdict);
    }
    json_packed(json, key, "before after amountBefore amountAfter real amountReal verdict",
                &packed);
}

static void add_side(struct json *json, const struct comparison *comparison, enum side side) {
    const run_list *runs = &comparison->runs.sides[side];
    struct buffer endings = {0};
    json_open_object(json, NULL);
    json_text(json, "name", comparison->names[side]);
    json_number(json, "runs", runs->count);
    json_number(json, "missing", comparison->runs.counts[side].findings.missing);
    if (comparison->judges_elapsed)
        json_number(json, "elapsed", rounded(comparison->shares.elapsed.growth.means[side]));
    if (comparison->are_whole || comparison->endings.found) {
        endings_describe(&endings, runs);
        json_span(json, "endings", buffer_span(&endings));
    }
    json_close_object(json);
    buffer_free(&endings);
}

static void add_verdict(struct json *json, const struct comparison *comparison,
                        const struct page_rows *page) {
    const struct criteria *criteria = &comparison->criteria;
    struct buffer reasons = {0};
    json_open_object(json, "diff");
    json_text(json, "verdict", verdict_names[comparison->verdict]);
    json_bool(json, "isJudged", comparison_judges_figures(comparison));
    json_bool(json, "judgesShares", criteria->slower < 0 || criteria->threshold >= 0);
    json_bool(json, "judgesAmounts", criteria->slower >= 0);
    json_bool(json, "showsAmounts", comparison_is_by_time(comparison));
    json_bool(json, "hasTime", comparison->shares.has_time);
    json_open_list(json, "sides");
    add_side(json, comparison, BEFORE);
    add_side(json, comparison, AFTER);
    json_close_list(json);
    if (comparison->divergence.found)
        buffer_printf(&reasons, "The runs part at event %s.\n",
                      say_number(comparison->divergence.index).text);
    comparison_explain(&reasons, comparison);
    json_open_list(json, "reasons");
    for (struct span line, rest = buffer_span(&reasons); span_split(rest, "\n", &line, &rest);)
        json_span(json, NULL, line);
    json_close_list(json);
    add_changes(json, "self", comparison, page, false);
    add_changes(json, "total", comparison, page, true);
    json_close_object(json);
    buffer_free(&reasons);
}

bool diff_page_write(struct comparison *comparison, struct buffer *out, tracemill_error *error) {
    if (!comparison->shares.changes)
        return fail(error, TRACEMILL_USAGE, "a page needs samples or calls on both sides");
    struct call_tree *tree = &comparison->shares.tree;
    const struct table_part *after = &comparison->runs.sides[AFTER].items[0].part;
    if (!call_tree_add_up(tree))
        return fail_memory(error);
    struct document document = {.page.first_row_after = after->first_row};
    document_begin(&document, out, tree);
    json_text(&document.data, "title", "Before and after");
    json_weights(&document.data, &comparison_typical_run(comparison, AFTER)->part,
                 MIN(tree->nodes.total[0], UNKNOWN - 1));
    add_verdict(&document.data, comparison, &document.page);
    bool is_written = document_finish(&document, error);
    document_free(&document);
    return is_written;
}
