#include "exporters/html/page_rows.h"

#include "analysis/source_text.h"
#include "exporters/html/packed_table.h"
#include "functions/spelling.h"
#include "model/label.h"

enum {
    MOST_NODES = 120000,
    MOST_ROWS = 120000,
    MOST_LANES = 4000,
    MOST_LINES = 1500,
    MOST_NAME_BYTES = 1600 * KIB,
    MOST_SOURCE_BYTES = 256 * KIB,
    LONGEST_LABEL = 80,
};

struct line {
    const struct frame *frame;
    uint64_t weight;
    uint32_t place;
};

static int heaviest_line_first(const void *left, const void *right) {
    const struct line *a = RANKED(struct line, left);
    const struct line *b = RANKED(struct line, right);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

static int busiest_lane_first(const void *left, const void *right) {
    const struct lane *a = RANKED(struct lane, left);
    const struct lane *b = RANKED(struct lane, right);
    if (a->busy_weight != b->busy_weight)
        return COMPARE(b->busy_weight, a->busy_weight);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(pool_id(a), pool_id(b));
}

static int compare_lanes_by_process(const void *left, const void *right) {
    const struct lane_key *a = RANKED(struct lane_key, left);
    const struct lane_key *b = RANKED(struct lane_key, right);
    int order = a->input != b->input
                    ? COMPARE(a->input, b->input)
                    : COMPARE(thread_ids_of(a->thread).pid, thread_ids_of(b->thread).pid);
    return order ? order : busiest_lane_first(left, right);
}

static uint32_t node_place(const struct page_rows *page, uint32_t node) {
    uint32_t place = MEMO_GET(&page->node_places, uint32_t, node);
    return place <= page->nodes.count ? place : 0;
}

/* Each other name that tracemill may print for it, unless a search would find that in the label. */
static void add_other_names(struct buffer *out, const struct function *function) {
    struct buffer names[3] = {{0}};
    struct span name = span_of(function->is_unnamed || function->is_thread ? NULL : function->name);
    name_add_stable(&names[0], name);
    name_add_short(&names[1], name, false);
    name_add_short(&names[2], buffer_span(&names[0]), function->is_alias);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = buffer_text(&names[i]);
        if (*text && !span_contains(name, text) && !strstr(buffer_text(out), text))
            buffer_printf(out, "%s%s", out->size ? " " : "", text);
        buffer_free(&names[i]);
    }
}

/* Its label; its short one, or nothing for the same; its other names; its module; if it is the
 * runtime's. */
static void add_function(struct json *json, const struct function *function,
                         struct buffer *scratch) {
    scratch->size = 0;
    function_add_label(scratch, function, NAME_WHOLE, SIZE_MAX);
    json_span(json, NULL, buffer_span(scratch));
    scratch->size = 0;
    if (strcmp(function->short_name, function->name) != 0)
        function_add_label(scratch, function, NAME_SHORT, SIZE_MAX);
    json_span(json, NULL, buffer_span(scratch));
    scratch->size = 0;
    add_other_names(scratch, function);
    json_span(json, NULL, buffer_span(scratch));
    json_span(json, NULL, span_of(function->module));
    json_number(json, NULL, function->is_runtime);
}

/* A parent is at least as heavy as its children, so the heaviest nodes form a tree. */
static void choose_nodes(struct page_rows *page) {
    page->nodes = ids_up_to(tree_last(&page->tree->nodes.tree));
    rank_by_weight(&page->nodes, page->tree->nodes.total);
    struct memo named = {0};
    struct buffer names = {0};
    struct buffer scratch = {0};
    struct json json = {.out = &names, .in_html = true};
    size_t kept = 0;
    for (; kept < MIN(page->nodes.count, MOST_NODES); kept++) {
        uint32_t node = page->nodes.items[kept];
        bool *is_named = MEMO_AT(&named, bool, node_function_id(page->tree, node));
        uint32_t *place = MEMO_AT(&page->node_places, uint32_t, node);
        if (is_named && !*is_named)
            add_function(&json, node_function(page->tree, node), &scratch);
        if (!is_named || !place || names.size > MOST_NAME_BYTES)
            break;
        *is_named = true;
        *place = (uint32_t)kept + 1;
    }
    page->nodes.count = kept;
    memo_free(&named);
    buffer_free(&names);
    buffer_free(&scratch);
}

/* NULL for a row that is not shown. */
static struct lane *lane_of(struct page_rows *page, uint32_t row) {
    const struct call_table *table = page->tree->table;
    struct lane_key key = {row_context(table, row)->thread, row_context(table, row)->input};
    if (page->first_row_after)
        key = (struct lane_key){NULL, row >= page->first_row_after};
    return row_is_shown(table, &table->part, row) ? POOL_ENTRY(&page->lane_set, struct lane, key)
                                                  : NULL;
}

static bool is_idle(const struct page_rows *page, uint32_t row) {
    return !page->first_row_after && row_context(page->tree->table, row)->is_idle;
}

static enum row_state state_of(const struct page_rows *page, uint32_t row) {
    const struct row_context *context = row_context(page->tree->table, row);
    if (page->first_row_after)
        return ROW_RUNNING_OR_UNKNOWN;
    return context->is_waiting  ? ROW_WAITING
           : context->is_queued ? ROW_QUEUED
                                : ROW_RUNNING_OR_UNKNOWN;
}

static struct line *line_of(struct page_rows *page, uint32_t row) {
    const struct call_table *table = page->tree->table;
    const struct frame *frame =
        location_site(&table->stacks, tree_item(&table->stacks.tree, row_stack(table, row)));
    return frame->file && frame->line ? POOL_ENTRY(&page->line_set, struct line, frame) : NULL;
}

static void choose_lanes_and_lines(struct page_rows *page) {
    const struct call_table *table = page->tree->table;
    for (uint32_t row = 1; row <= pair_count(&table->rows); row++) {
        struct lane *lane = lane_of(page, row);
        struct line *line = lane ? line_of(page, row) : NULL;
        if (line)
            line->weight += row_weight(table, row);
        if (!lane)
            continue;
        lane->weight += row_weight(table, row);
        lane->busy_weight += is_idle(page, row) ? 0 : row_weight(table, row);
        lane->place = MOST_LANES;
    }
    page->lanes = rank_entries(&page->lane_set, busiest_lane_first);
    page->lanes.count = MIN(page->lanes.count, MOST_LANES);
    VECTOR_SORT(&page->lanes, compare_lanes_by_process);
    for (size_t i = 0; i < page->lanes.count; i++)
        ((struct lane *)page->lanes.items[i])->place = (uint32_t)i;
    page->lines = rank_entries(&page->line_set, heaviest_line_first);
    page->lines.count = MIN(page->lines.count, MOST_LINES);
    for (size_t i = 0; i < page->lines.count; i++)
        ((struct line *)page->lines.items[i])->place = (uint32_t)i + 1;
}

/* For each node by its number, its own place or else that of its nearest caller which is kept. */
static uint32_t *find_nearest_places(const struct page_rows *page) {
    const struct tree *nodes = &page->tree->nodes.tree;
    uint32_t *places = TREE_COLUMN(nodes, uint32_t);
    for (uint32_t node = 1; places && node <= tree_last(nodes); node++) {
        uint32_t own = node_place(page, node);
        places[node] = own ? own : places[tree_parent(nodes, node)];
    }
    return places;
}

static void assign_rows(struct page_rows *page) {
    uint32_t *places = find_nearest_places(page);
    pool_free(&page->rows);
    memo_clear(&page->row_of);
    for (uint32_t row = 1;
         places && row <= pair_count(&page->tree->table->rows) && !memory_has_failed(); row++) {
        const struct lane *lane = lane_of(page, row);
        uint32_t node = page->tree->node_of_row[row];
        uint32_t *row_of = MEMO_AT(&page->row_of, uint32_t, row);
        if (!lane || !row_of)
            continue;
        struct page_row key = {.lane = lane->place,
                               .node = places[node],
                               .is_lumped = !node_place(page, node),
                               .is_idle = is_idle(page, row),
                               .state = (uint16_t)state_of(page, row),
                               .wait = (uint16_t)page_wait_place(&page->waits, row)};
        const struct line *line = key.is_lumped ? NULL : line_of(page, row);
        key.line = line ? line->place : 0;
        *row_of = pool_id(POOL_ENTRY(&page->rows, struct page_row, key));
    }
    free(places);
}

void page_rows_build(struct page_rows *page) {
    choose_nodes(page);
    choose_lanes_and_lines(page);
    if (!page->first_row_after)
        page_waits_choose(&page->waits, page->tree);
    for (assign_rows(page); pool_count(&page->rows) > MOST_ROWS; assign_rows(page)) {
        size_t *count = page->nodes.count > page->waits.kept.count ? &page->nodes.count
                                                                   : &page->waits.kept.count;
        *count = *count * 2 / 3;
    }
}

/* The page numbers functions from 1, as its nodes lead to them. */
static void add_tree(struct json *json, struct page_rows *page, struct buffer *scratch) {
    struct pair_table *functions = &page->functions;
    struct packed_table nodes = {0};
    VECTOR_EACH (node, &page->nodes)
        PACKED_ADD(&nodes, node_place(page, tree_parent(&page->tree->nodes.tree, *node)),
                   pair_add(functions, 0, node_function_id(page->tree, *node)));
    json_packed(json, "nodes", "parent func", &nodes);
    json_open_list(json, "functions");
    for (uint32_t id = 1; id <= pair_count(functions); id++)
        add_function(json, function_at(&page->tree->functions.list, pair_at(functions, id).item),
                     scratch);
    json_close_list(json);
}

static void add_lanes(struct json *json, const struct page_rows *page, struct buffer *scratch) {
    json_open_list(json, "lanes");
    VECTOR_EACH (each, &page->lanes) {
        const struct lane_key *lane = *each;
        const struct thread *thread = lane->thread;
        json_open_object(json, NULL);
        json_number(json, "input", lane->input);
        json_number(json, "tid", thread_ids_of(thread).tid);
        if (thread)
            json_span(json, "name", span_first(thread_label(thread, scratch), LONGEST_LABEL));
        if (thread && (thread->process || thread->pid != UNKNOWN))
            json_span(json, "process", span_first(process_label(thread, scratch), LONGEST_LABEL));
        json_close_object(json);
    }
    json_close_list(json);
    json_number(json, "otherLanes", pool_count(&page->lane_set) - page->lanes.count);
}

static void add_lines(struct json *json, const struct page_rows *page, struct buffer *scratch) {
    size_t start = json->out->size;
    json_open_list(json, "lines");
    VECTOR_EACH (each, &page->lines) {
        const struct frame *frame = ((const struct line *)*each)->frame;
        json_open_object(json, NULL);
        json_span(json, "file", span_first(span_base_name(pool_span(frame->file)), LONGEST_LABEL));
        json_number(json, "line", frame->line);
        if (json->out->size - start < MOST_SOURCE_BYTES && source_line_text(frame, scratch))
            json_span(json, "text", buffer_span(scratch));
        json_close_object(json);
    }
    json_close_list(json);
}

void json_page_rows(struct json *json, struct page_rows *page) {
    struct buffer scratch = {0};
    struct packed_table rows = {0};
    add_tree(json, page, &scratch);
    add_lanes(json, page, &scratch);
    add_lines(json, page, &scratch);
    json_page_waits(json, &page->waits, page);
    for (size_t id = 1; id <= pool_count(&page->rows); id++) {
        const struct page_row *row = pool_at(&page->rows, id);
        PACKED_ADD(&rows, row->lane, row->node, row->line, row->is_lumped, row->is_idle, row->state,
                   row->wait);
    }
    json_packed(json, "rows", "lane node line lumped idle state wait", &rows);
    buffer_free(&scratch);
}

void page_rows_free(struct page_rows *page) {
    pool_free(&page->lane_set);
    pool_free(&page->line_set);
    pool_free(&page->rows);
    VECTOR_FREE(&page->lanes);
    VECTOR_FREE(&page->nodes);
    VECTOR_FREE(&page->lines);
    memo_free(&page->node_places);
    memo_free(&page->row_of);
    pair_table_free(&page->functions);
    page_waits_free(&page->waits);
}
