/* Both sides become one profile, under the names that they share, with a side for an input. */
#include "exporters/html/diff_page.h"

#include <math.h>

#include "exporters/html/document.h"

enum { MOST_FLAGGED = 500, LONGEST_FLAGGED = KIB };

static const struct frame *shared_frame(struct tables *tables, struct share_comparison *shares,
                                        const struct function *function) {
    const struct share_change *change = shares_change_of(shares, function);
    if (!change)
        return NULL;
    struct frame frame = {.function = tables_string(tables, pool_span(change->key.label))};
    frame.mapping =
        tables_unplaced(tables, tables_module(tables, span_of(change->module), span_of("")));
    return tables_frame(tables, &frame);
}

static void merge_run(struct profile *merged, struct share_comparison *shares, struct run *run,
                      enum side side) {
    struct tables *tables = &merged->copier.tables;
    struct function_table *table = &run->table;
    const struct stack **stacks = memory_new(pool_count(&table->nodes) + 1, sizeof *stacks);
    struct memo frames = {0};
    for (size_t id = 1; stacks && id <= pool_count(&table->nodes); id++) {
        const struct tree_node *node = pool_at(&table->nodes, id);
        const struct function *function = node->key.function;
        const struct frame **frame = MEMO(&frames, const struct frame *, function);
        if (!frame || !(*frame || (*frame = shared_frame(tables, shares, function))))
            break;
        size_t caller = shares_start_at(shares, function) ? 0 : tree_parent_id(node);
        stacks[id] = tables_stack(tables, *frame, stacks[caller]);
    }
    memo_free(&frames);
    for (size_t i = 0; stacks && i < profile_row_count(&run->profile) && !memory_has_failed();
         i++) {
        const struct profile_row *row = profile_row_at(&run->profile, i);
        if (row->weight)
            profile_add_weight(
                merged,
                (struct row_key){.stack = stacks[pool_id(tree_node_of(table, row->key.stack))],
                                 .input = side},
                row->weight);
    }
    free((void *)stacks);
}

static void add_flagged(struct json *json, const char *key, const struct ranking *changes,
                        bool failing) {
    size_t count = 0;
    json_open_list(json, key);
    VECTOR_EACH (each, changes) {
        const struct share_change *change = *each;
        bool is_flagged = failing ? change->fails : change->self.is_real || change->total.is_real;
        if (is_flagged && pool_key_size(change->key.label) <= LONGEST_FLAGGED &&
            count++ < MOST_FLAGGED)
            json_text(json, NULL, change->key.label);
    }
    json_close_list(json);
}

static void add_verdict(struct json *json, const struct comparison *comparison) {
    const struct share_comparison *shares = &comparison->shares;
    json_open_object(json, "diff");
    json_bool(json, "different", comparison->different);
    json_bool(json, "byTime", shares->has_time && comparison_is_by_time(comparison));
    json_open_list(json, "sides");
    for (size_t side = 0; side < SIDES; side++) {
        uint64_t missing = 0;
        VECTOR_EACH (run, &comparison->sides[side])
            missing = saturating_add(missing, (*run)->summary.all.findings.missing);
        json_open_object(json, NULL);
        json_text(json, "name", comparison->names[side]);
        json_number(json, "runs", comparison->sides[side].count);
        json_number(json, "missing", missing);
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
    struct profile merged = {.tells_states = true};
    struct function_table table = {0};
    struct document document = {0};
    for (unsigned side = 0; side < SIDES; side++)
        VECTOR_EACH (run, &comparison->sides[side])
            merge_run(&merged, &comparison->shares, *run, side);
    functions_build(&table, &merged);
    document_begin(&document, out, &table);
    json_text(&document.data, "title", "Before and after");
    json_weights(&document.data, &comparison->sides[AFTER].items[0]->profile, merged.total);
    add_verdict(&document.data, comparison);
    bool is_written = document_finish(&document, error);
    document_free(&document);
    functions_free(&table);
    profile_free(&merged);
    return is_written;
}
