#include "analysis/waits.h"

/* These keys are hashed as bytes. */
struct group_key {
    uint64_t kind, object_id, pid, is_idle;
    struct place place;
};

struct known_group {
    struct group_key key;
    uint32_t number;
};

/* Something that a group's weight is divided by: a holder, or what a holder did. */
struct part {
    struct part_key {
        uint64_t group, holder, wait_group, is_queued;
        struct place place;
    } key;
    double weight;
    uint32_t row;
};

struct grouping {
    struct waits *waits;
    const struct call_table *table;
    struct pool groups, holders, activities;
    struct pair_table members; /* a thread and a group */
};

static bool is_own(const struct function *function) {
    return !function->is_runtime && !function->is_unnamed && !function->is_thread;
}

/* That node, or the nearest above it whose function is the program's own; or 0. */
static uint32_t own_node(const struct call_tree *tree, uint32_t node) {
    while (node && !is_own(node_function(tree, node)))
        node = tree_parent(&tree->nodes.tree, node);
    return node;
}

static bool wraps_wait(const struct call_tree *tree, uint32_t node) {
    return node && name_says_wait(span_of(node_function(tree, node)->name));
}

static struct place find_place(const struct call_tree *tree, uint32_t innermost) {
    uint32_t node = own_node(tree, innermost);
    if (!wraps_wait(tree, node))
        return (struct place){node_function_id(tree, node ? node : innermost), 0};
    uint32_t caller = 0;
    while (wraps_wait(tree, caller = own_node(tree, tree_parent(&tree->nodes.tree, node))))
        node = caller;
    return (struct place){node_function_id(tree, node), node_function_id(tree, caller)};
}

struct place waits_place(struct waits *waits, uint32_t row) {
    uint32_t node = waits->tree->node_of_row[row];
    struct place *known = MEMO_AT(&waits->place_of_node, struct place, node);
    if (known && !known->function)
        *known = find_place(waits->tree, node);
    return known ? *known : (struct place){0};
}

/* An address means something only in its process. */
static struct group_key key_of(struct waits *waits, uint32_t row) {
    const struct row_context *context = row_context(waits->tree->table, row);
    const struct wait *wait = context->wait;
    struct group_key key = {wait->kind, pool_id(wait->object), .is_idle = context->is_idle};
    if (context->thread && span_contains(pool_span(wait->object), "0x"))
        key.pid = context->thread->pid;
    if (wait->kind != TRACEMILL_WAIT_LOCK || !wait->object)
        key.place = waits_place(waits, row);
    return key;
}

static void add_to_part(struct pool *parts, struct part_key key, uint32_t row, double weight) {
    struct part *part = POOL_ENTRY(parts, struct part, key);
    if (!part)
        return;
    part->row = part->row ? part->row : row;
    part->weight += weight;
}

static void add_row(struct grouping *grouping, uint32_t row) {
    struct waits *waits = grouping->waits;
    const struct row_context *context = row_context(grouping->table, row);
    struct group_key key = key_of(waits, row);
    struct known_group *known = POOL_ENTRY(&grouping->groups, struct known_group, key);
    struct row_wait *of_row = MEMO_AT(&waits->of_rows, struct row_wait, row);
    if (known && !known->number) {
        VECTOR_PUSH(&waits->groups,
                    (struct wait_group){context->wait->kind, context->wait->object,
                                        context->is_idle, .row = row, .holder = UNKNOWN});
        known->number = (uint32_t)waits->groups.count;
    }
    if (!known || !of_row || memory_has_failed())
        return;
    struct wait_group *group = &waits->groups.items[known->number - 1];
    uint64_t weight = row_weight(grouping->table, row);
    uint32_t members = pair_count(&grouping->members);
    of_row->group = known->number;
    group->weight += weight;
    group->row = weight > row_weight(grouping->table, group->row) ? row : group->row;
    group->threads += context->thread && pair_add(&grouping->members, pool_id(context->thread),
                                                  known->number) > members;
    if (context->wait->holder != UNKNOWN)
        add_to_part(&grouping->holders,
                    (struct part_key){known->number, .holder = context->wait->holder}, row,
                    (double)weight);
}

static struct wait_group *group_at(struct waits *waits, uint64_t number) {
    return &waits->groups.items[number - 1];
}

static void choose_holders(struct grouping *grouping, double *heaviest) {
    for (size_t id = 1; id <= pool_count(&grouping->holders); id++) {
        const struct part *part = pool_at(&grouping->holders, id);
        struct wait_group *group = group_at(grouping->waits, part->key.group);
        if (!group->holders++ || part->weight > heaviest[part->key.group]) {
            heaviest[part->key.group] = part->weight;
            group->holder = part->key.holder;
        }
    }
}

static void add_holding(struct grouping *grouping, const struct holding *holding,
                        double *heaviest_of_row) {
    struct waits *waits = grouping->waits;
    uint32_t waiter = holding->key.waiter_row;
    uint32_t holder = holding->key.holder_row;
    struct row_wait *of_row = MEMO_AT(&waits->of_rows, struct row_wait, waiter);
    if (!of_row || !of_row->group || !waits->tree->node_of_row[holder])
        return;
    if (holding->is_deadlock != of_row->is_deadlock ? holding->is_deadlock
                                                    : holding->samples > heaviest_of_row[waiter]) {
        heaviest_of_row[waiter] = holding->samples;
        *of_row = (struct row_wait){of_row->group, holder, holding->is_deadlock};
    }
    struct part_key key = {of_row->group, .wait_group = waits_of_row(waits, holder).group,
                           .is_queued = row_context(grouping->table, holder)->is_queued,
                           .place = waits_place(waits, holder)};
    add_to_part(&grouping->activities, key, holder, holding->samples);
}

static void choose_activities(struct grouping *grouping, double *totals) {
    for (size_t id = 1; id <= pool_count(&grouping->activities); id++) {
        const struct part *part = pool_at(&grouping->activities, id);
        totals[part->key.group] += part->weight;
    }
    for (size_t id = 1; id <= pool_count(&grouping->activities); id++) {
        const struct part *part = pool_at(&grouping->activities, id);
        struct wait_group *group = group_at(grouping->waits, part->key.group);
        if (part->weight / totals[part->key.group] > group->holder_part) {
            group->holder_part = part->weight / totals[part->key.group];
            group->holder_row = part->row;
        }
    }
}

/* However short a deadlock has been so far, it is what matters about its locks. */
static void mark_deadlocks(struct waits *waits, const struct call_table *table) {
    EACH_ROW (row, &table->part) {
        struct row_wait of_row = waits_of_row(waits, row);
        if (!of_row.is_deadlock || group_at(waits, of_row.group)->is_deadlock)
            continue;
        struct wait_group *group = group_at(waits, of_row.group);
        group->is_deadlock = true;
        group->row = row;
        group->holder = row_context(table, row)->wait->holder;
        group->holder_row = of_row.holder_row;
        group->holder_part = 1;
    }
}

static void find_holders(struct grouping *grouping) {
    const struct call_table *table = grouping->table;
    size_t groups = grouping->waits->groups.count + 1;
    double *heaviest = memory_new(groups, sizeof *heaviest);
    double *totals = memory_new(groups, sizeof *totals);
    double *of_rows = memory_new(table->part.end_row, sizeof *of_rows);
    if (heaviest && totals && of_rows && !memory_has_failed()) {
        choose_holders(grouping, heaviest);
        for (size_t id = 1; id <= pool_count(&table->holdings); id++)
            add_holding(grouping, pool_at(&table->holdings, id), of_rows);
        choose_activities(grouping, totals);
        mark_deadlocks(grouping->waits, table);
    }
    free(heaviest);
    free(totals);
    free(of_rows);
}

static void rank(struct waits *waits) {
    uint64_t *keys = memory_new(waits->groups.count + 1, sizeof *keys);
    if (!keys)
        return;
    for (uint32_t i = 0; i < waits->groups.count; i++) {
        keys[i] = waits->groups.items[i].weight;
        VECTOR_PUSH(&waits->ranked, i);
    }
    rank_by_weight(&waits->ranked, keys);
    for (size_t i = 0; i < waits->groups.count; i++)
        keys[i] = waits->groups.items[i].is_deadlock ? 2 : !waits->groups.items[i].is_idle;
    rank_by_weight(&waits->ranked, keys);
    free(keys);
}

bool waits_build(struct waits *waits, const struct call_tree *tree) {
    const struct call_table *table = tree->table;
    struct grouping grouping = {.waits = waits, .table = table};
    waits->tree = tree;
    for (uint32_t row = table->part.first_row; row < table->part.end_row && !memory_has_failed();
         row++) {
        const struct row_context *context = row_context(table, row);
        uint64_t weight = row_weight(table, row);
        waits->busy_weight += context->is_idle ? 0 : weight;
        waits->running_weight += context->is_running ? weight : 0;
        waits->queued_weight += context->is_queued ? weight : 0;
        if (weight && context->wait)
            add_row(&grouping, row);
    }
    if (pool_count(&grouping.holders))
        find_holders(&grouping);
    rank(waits);
    pool_free(&grouping.groups);
    pool_free(&grouping.holders);
    pool_free(&grouping.activities);
    pair_table_free(&grouping.members);
    return !memory_has_failed();
}

struct row_wait waits_of_row(const struct waits *waits, uint32_t row) {
    const struct row_wait *all = (const void *)waits->of_rows.values;
    return row < MEMO_COUNT(&waits->of_rows, struct row_wait) ? all[row] : (struct row_wait){0};
}

const struct wait_group *waits_group_of(const struct waits *waits, uint32_t row) {
    uint32_t number = waits_of_row(waits, row).group;
    return number ? &waits->groups.items[number - 1] : NULL;
}

void waits_free(struct waits *waits) {
    VECTOR_FREE(&waits->groups);
    VECTOR_FREE(&waits->ranked);
    memo_free(&waits->of_rows);
    memo_free(&waits->place_of_node);
}
