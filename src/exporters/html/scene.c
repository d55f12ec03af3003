#include "exporters/html/scene.h"

#include "analysis/source_text.h"
#include "exporters/html/sheet.h"
#include "model/label.h"

enum {
    MOST_NODES = 120000,
    MOST_ROWS = 120000,
    MOST_LANES = 4000,
    MOST_LINES = 1500,
    MOST_NAME_BYTES = 1300 * KIB,
    LONGEST_LABEL = 80,
    LONGEST_SOURCE = 120,
};

struct line {
    const struct frame *frame;
    uint64_t weight;
    uint32_t place;
};

static int heaviest_node_first(const void *left, const void *right) {
    const struct tree_node *a = RANKED(struct tree_node, left);
    const struct tree_node *b = RANKED(struct tree_node, right);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(pool_id(a), pool_id(b));
}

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

static uint32_t node_place(struct scene *scene, const struct tree_node *node) {
    const uint32_t *place = node->key.parent ? MEMO(&scene->node_places, uint32_t, node) : NULL;
    return place && *place <= scene->nodes.count ? *place : 0;
}

/* What a name takes as JSON, where a few characters take six bytes each. */
static size_t name_bytes(struct span name) {
    size_t bytes = name.size + 3;
    for (size_t i = 0; i < name.size; i++)
        bytes += (uint8_t)name.data[i] < 0x20 || strchr("<\"\\", name.data[i]) ? 5 : 0;
    return bytes;
}

/* A parent is at least as heavy as its children, so the heaviest nodes form a tree. */
static void choose_nodes(struct scene *scene) {
    scene->nodes = rank_entries(&scene->table->nodes, heaviest_node_first);
    struct memo named = {0};
    size_t bytes = 0;
    size_t kept = 0;
    for (; kept < MIN(scene->nodes.count, MOST_NODES); kept++) {
        const struct tree_node *node = scene->nodes.items[kept];
        const struct function *function = node->key.function;
        bool *is_named = MEMO(&named, bool, function);
        uint32_t *place = MEMO(&scene->node_places, uint32_t, node);
        if (is_named && !*is_named)
            bytes += name_bytes(function_label(function, &scene->table->scratch)) +
                     name_bytes(pool_span(function->module)) + strlen("0,");
        if (!is_named || !place || bytes > MOST_NAME_BYTES)
            break;
        *is_named = true;
        *place = (uint32_t)kept + 1;
    }
    scene->nodes.count = kept;
    memo_free(&named);
}

static struct lane *lane_of(struct scene *scene, const struct profile_row *row) {
    struct lane_key key = {row->key.thread, row->key.input};
    return POOL_ENTRY(&scene->lane_set, struct lane, key);
}

static struct line *line_of(struct scene *scene, const struct profile_row *row) {
    const struct frame *frame = row->key.stack->frame;
    return frame->file && frame->line ? POOL_ENTRY(&scene->line_set, struct line, frame) : NULL;
}

static void choose_lanes_and_lines(struct scene *scene) {
    const struct profile *profile = scene->table->profile;
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        struct lane *lane = profile_shows(profile, row) ? lane_of(scene, row) : NULL;
        struct line *line = lane ? line_of(scene, row) : NULL;
        if (line)
            line->weight += row->weight;
        if (!lane)
            continue;
        lane->weight += row->weight;
        lane->busy_weight += row->key.is_idle ? 0 : row->weight;
        lane->place = MOST_LANES;
    }
    scene->lanes = rank_entries(&scene->lane_set, busiest_lane_first);
    scene->lanes.count = MIN(scene->lanes.count, MOST_LANES);
    VECTOR_SORT(&scene->lanes, compare_lanes_by_process);
    for (size_t i = 0; i < scene->lanes.count; i++)
        ((struct lane *)scene->lanes.items[i])->place = (uint32_t)i;
    scene->lines = rank_entries(&scene->line_set, heaviest_line_first);
    scene->lines.count = MIN(scene->lines.count, MOST_LINES);
    for (size_t i = 0; i < scene->lines.count; i++)
        ((struct line *)scene->lines.items[i])->place = (uint32_t)i + 1;
}

/* For each node by its number, its own place or else that of its nearest caller which is kept. */
static uint32_t *find_nearest_places(struct scene *scene) {
    const struct pool *nodes = &scene->table->nodes;
    uint32_t *places = memory_new(pool_count(nodes) + 1, sizeof *places);
    for (size_t id = 1; places && id <= pool_count(nodes); id++) {
        uint32_t own = node_place(scene, pool_at(nodes, id));
        places[id] = own ? own : places[tree_parent_id(pool_at(nodes, id))];
    }
    return places;
}

static void assign_rows(struct scene *scene) {
    const struct profile *profile = scene->table->profile;
    uint32_t *places = find_nearest_places(scene);
    pool_free(&scene->rows);
    for (size_t i = 0; places && i < profile_row_count(profile) && !memory_has_failed(); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        const struct lane *lane = profile_shows(profile, row) ? lane_of(scene, row) : NULL;
        const struct tree_node *node = lane ? tree_node_of(scene->table, row->key.stack) : NULL;
        const void **row_of = MEMO(&scene->row_of, const void *, row);
        if (!node || !row_of)
            continue;
        struct scene_row key = {.lane = lane->place,
                                .node = places[pool_id(node)],
                                .is_lumped = !node_place(scene, node),
                                .is_idle = row->key.is_idle};
        const struct line *line = key.is_lumped ? NULL : line_of(scene, row);
        key.line = line ? line->place : 0;
        *row_of = POOL_ENTRY(&scene->rows, struct scene_row, key);
    }
    free(places);
}

void scene_build(struct scene *scene, struct function_table *table) {
    scene->table = table;
    choose_nodes(scene);
    choose_lanes_and_lines(scene);
    for (assign_rows(scene); pool_count(&scene->rows) > MOST_ROWS; assign_rows(scene))
        scene->nodes.count = scene->nodes.count * 2 / 3;
}

const struct scene_row *scene_row_of(struct scene *scene, const struct profile_row *row) {
    const void **known = MEMO(&scene->row_of, const void *, row);
    return known ? *known : NULL;
}

/* Functions are numbered from 1, and each is a name, a module, and whether it is the runtime's. */
static void add_tree(struct json *json, struct scene *scene, struct buffer *scratch) {
    struct pool functions = {0};
    struct sheet nodes = {0};
    VECTOR_EACH (each, &scene->nodes) {
        const struct tree_node *node = *each;
        SHEET_ADD(&nodes, node_place(scene, node->key.parent),
                  pool_id(pool_add(&functions, &node->key.function, sizeof(void *), 0)));
    }
    json_sheet(json, "nodes", "parent func", &nodes);
    json_open_list(json, "functions");
    for (size_t id = 1; id <= pool_count(&functions); id++) {
        const struct function *function = *(struct function **)pool_at(&functions, id);
        json_span(json, NULL, function_label(function, scratch));
        json_span(json, NULL, pool_span(function->module));
        json_number(json, NULL, function->is_runtime);
    }
    json_close_list(json);
    pool_free(&functions);
}

static void add_lanes(struct json *json, const struct scene *scene, struct buffer *scratch) {
    json_open_list(json, "lanes");
    VECTOR_EACH (each, &scene->lanes) {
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
    json_number(json, "otherLanes", pool_count(&scene->lane_set) - scene->lanes.count);
}

static void add_lines(struct json *json, const struct scene *scene, struct buffer *scratch) {
    json_open_list(json, "lines");
    VECTOR_EACH (each, &scene->lines) {
        const struct frame *frame = ((const struct line *)*each)->frame;
        json_open_object(json, NULL);
        json_span(json, "file", span_first(span_base_name(pool_span(frame->file)), LONGEST_LABEL));
        json_number(json, "line", frame->line);
        if (source_line_text(frame, scratch))
            json_span(json, "text", span_first(buffer_span(scratch), LONGEST_SOURCE));
        json_close_object(json);
    }
    json_close_list(json);
}

void json_scene(struct json *json, struct scene *scene) {
    struct buffer scratch = {0};
    struct sheet rows = {0};
    add_tree(json, scene, &scratch);
    add_lanes(json, scene, &scratch);
    add_lines(json, scene, &scratch);
    for (size_t id = 1; id <= pool_count(&scene->rows); id++) {
        const struct scene_row *row = pool_at(&scene->rows, id);
        SHEET_ADD(&rows, row->lane, row->node, row->line, row->is_lumped, row->is_idle);
    }
    json_sheet(json, "rows", "lane node line lumped idle", &rows);
    buffer_free(&scratch);
}

void scene_free(struct scene *scene) {
    pool_free(&scene->lane_set);
    pool_free(&scene->line_set);
    pool_free(&scene->rows);
    VECTOR_FREE(&scene->lanes);
    VECTOR_FREE(&scene->nodes);
    VECTOR_FREE(&scene->lines);
    memo_free(&scene->node_places);
    memo_free(&scene->row_of);
}
