#include "analysis/functions.h"

#include "analysis/names.h"
#include "model/label.h"

struct ranking rank_entries(const struct pool *pool, int (*compare)(const void *, const void *)) {
    struct ranking ranking = {0};
    for (size_t id = 1; id <= pool_count(pool); id++)
        VECTOR_PUSH(&ranking, pool_at(pool, id));
    VECTOR_SORT(&ranking, compare);
    return ranking;
}

struct namesakes {
    struct namesakes_key {
        const char *name, *module;
    } key;
    struct function *first;
};

/* What follows the last "./" or "../": each unit of a program may reach a header by its own way. */
static struct span settled_path(const char *path) {
    struct span rest = pool_span(path);
    span_split_last(rest, "./", NULL, &rest);
    return rest;
}

static bool may_be_one_file(struct span a, struct span b) {
    struct span longer = a.size > b.size ? a : b;
    struct span shorter = a.size > b.size ? b : a;
    size_t extra = longer.size - shorter.size;
    return !shorter.size || (span_equal(span_after(longer, extra), shorter) &&
                             (!extra || strchr("/\\", longer.data[extra - 1])));
}

/* A debugger may give a function the line of a call that was inlined into it, from a header. */
static const char *own_file(const struct frame *frame) {
    static const char *const shared[] = {"h",   "hh",  "hpp", "hxx", "tcc", "inl",
                                         "inc", "ipp", "cuh", "rs",  NULL};
    struct span extension;
    bool may_be_inlined =
        !span_split_last(span_base_name(pool_span(frame->file)), ".", NULL, &extension) ||
        span_is_any(extension, shared);
    return may_be_inlined && !(frame->flags & FRAME_INLINED) ? NULL : frame->file;
}

static bool is_symbol(const struct frame *frame) {
    return frame->flags & FRAME_RESOLVED && !(frame->flags & FRAME_INLINED);
}

/* A symbol table tells its functions apart exactly, even one whose lines span several files. */
static bool is_in(const struct function *function, const struct frame *frame, struct span path) {
    if (is_symbol(frame) && (!frame->homonym || function->homonym))
        return frame->homonym == function->homonym;
    return !frame->function || may_be_one_file(function->own_path, path);
}

/* A function past the first few of its name, which only the very same file or symbol leads to. */
struct origin {
    struct origin_key {
        const struct namesakes *namesakes;
        const char *path;
        uintptr_t homonym;
    } key;
    struct function *function;
};

/* Where a frame's function is linked, or is to be. NULL if there is no memory. */
static struct function **link_for(struct function_table *table, struct namesakes *namesakes,
                                  const struct frame *frame) {
    enum { MOST_COMPARED = 500 };
    struct span path = settled_path(own_file(frame));
    struct function **link = &namesakes->first;
    for (size_t compared = 0; compared < MOST_COMPARED; compared++, link = &(*link)->next)
        if (!*link || is_in(*link, frame, path))
            return link;
    struct origin_key key = {namesakes, .homonym = is_symbol(frame) ? frame->homonym : 0};
    key.path = key.homonym ? NULL : tables_string(&table->profile->copier.tables, path);
    struct origin *origin = POOL_ENTRY(&table->by_origin, struct origin, key);
    return origin ? &origin->function : NULL;
}

static struct function *find_function(struct function_table *table, const struct frame *frame) {
    struct namesakes_key key = {frame->function, frame_module_name(frame)};
    if (!key.name)
        key.name = tables_value(&table->profile->copier.tables,
                                patch_label(table->patches, frame, &table->scratch));
    struct namesakes *namesakes =
        key.name ? POOL_ENTRY(&table->by_name, struct namesakes, key) : NULL;
    struct function **link = namesakes ? link_for(table, namesakes, frame) : NULL;
    if (!link)
        return NULL;
    if (*link)
        return *link;
    struct function function = {.name = key.name, .module = key.module};
    function.has_namesake = namesakes->first;
    function.is_unnamed = !frame->function;
    function.is_thread = frame->flags & FRAME_THREAD;
    function.is_runtime = !function.is_thread && (frame->function || key.module) &&
                          is_runtime_code(frame->function, key.module, frame->file);
    if (namesakes->first)
        namesakes->first->has_namesake = true;
    return *link = pool_append(&table->functions, &function, sizeof function, 0);
}

struct function *function_of(struct function_table *table, const struct frame *frame) {
    struct function **known = MEMO(&table->by_frame, struct function *, frame);
    if (!known || *known)
        return known ? *known : NULL;
    struct function *function = *known = find_function(table, frame);
    if (function && !function->own_file) {
        function->own_file = own_file(frame);
        function->own_path = settled_path(function->own_file);
    }
    if (function && (function->own_file || !function->file))
        function->file = function->own_file ? function->own_file : frame->file;
    if (function && !function->homonym)
        function->homonym = frame->homonym;
    return function;
}

static const void *node_below(void *context, const struct stack *stack, const void *caller) {
    struct function_table *table = context;
    struct tree_key key = {caller ? (struct tree_node *)caller : &table->root,
                           function_of(table, stack->frame)};
    return key.function ? POOL_ENTRY(&table->nodes, struct tree_node, key) : NULL;
}

struct tree_node *tree_node_of(struct function_table *table, const struct stack *stack) {
    return (struct tree_node *)stack_map_apply(&table->by_stack, &table->profile->copier.tables,
                                               stack, node_below, table);
}

static void add_row(struct function_table *table, size_t index) {
    const struct profile_row *row = profile_row_at(table->profile, index);
    uint64_t weight = row->weight;
    uint64_t call_ns = row->amounts[MEASURE_CALL_TIME];
    struct tree_node *node = weight || row->calls ? tree_node_of(table, row->key.stack) : NULL;
    if (!node)
        return;
    struct function *function = node->key.function;
    node->self += weight;
    node->total += weight;
    function->self += weight;
    function->calls += row->calls;
    function->calls_ns += row->calls_ns;
    function->longest_ns = MAX(function->longest_ns, row->longest_ns);
    function->call_self_ns += call_ns - row->off_cpu_ns;
    function->off_cpu_ns += row->off_cpu_ns;
    node->call_ns += call_ns;
}

struct span function_label(const struct function *function, struct buffer *scratch) {
    if (!function->has_namesake)
        return pool_span(function->name);
    scratch->size = 0;
    if (function->file)
        buffer_printf(scratch, "%s [%.*s]", function->name,
                      SPAN_FORMAT(span_base_name(pool_span(function->file))));
    else
        buffer_printf(scratch, "%s [%u]", function->name, function->homonym);
    return buffer_span(scratch);
}

const struct tree_node *tree_next(const struct tree_node *node, bool descend, size_t *depth) {
    if (descend && node->first_child) {
        ++*depth;
        return node->first_child;
    }
    for (; node->key.parent; node = node->key.parent) {
        if (node->next_sibling)
            return node->next_sibling;
        --*depth;
    }
    return NULL;
}

struct lineage *tree_lineage(const struct function_table *table) {
    struct lineage *lineage = memory_new(pool_count(&table->nodes) + 1, sizeof *lineage);
    for (size_t id = 1; lineage && id <= pool_count(&table->nodes); id++) {
        const struct tree_node *node = pool_at(&table->nodes, id);
        lineage[id].parent = tree_parent_id(node);
        lineage[id].kind = pool_id(node->key.function);
    }
    return lineage;
}

static void add_totals(struct function_table *table) {
    struct lineage *lineage = tree_lineage(table);
    if (!lineage)
        return;
    lineage_mark(lineage, pool_count(&table->nodes));
    for (size_t id = 1; id <= pool_count(&table->nodes); id++) {
        const struct tree_node *node = pool_at(&table->nodes, id);
        if (lineage[id].is_outermost) {
            node->key.function->total += node->total;
            node->key.function->call_total_ns += node->call_ns;
        }
    }
    free(lineage);
}

static int lightest_first(const void *left, const void *right) {
    const struct tree_node *a = RANKED(struct tree_node, left);
    const struct tree_node *b = RANKED(struct tree_node, right);
    return a->total != b->total ? COMPARE(a->total, b->total) : COMPARE(pool_id(b), pool_id(a));
}

void tree_link(const struct pool *nodes) {
    for (size_t id = pool_count(nodes); id; id--) {
        const struct tree_node *node = pool_at(nodes, id);
        node->key.parent->total += node->total;
        node->key.parent->call_ns += node->call_ns;
    }
    for (size_t id = 1; id <= pool_count(nodes); id++) {
        struct tree_node *node = pool_at(nodes, id);
        node->depth = node->key.parent->depth + 1;
    }
    struct ranking ranked = rank_entries(nodes, lightest_first);
    VECTOR_EACH (each, &ranked) {
        struct tree_node *node = (struct tree_node *)*each;
        node->next_sibling = node->key.parent->first_child;
        node->key.parent->first_child = node;
    }
    VECTOR_FREE(&ranked);
}

void functions_build(struct function_table *table, struct profile *profile) {
    table->profile = profile;
    for (size_t i = 0; i < profile_row_count(profile) && !memory_has_failed(); i++)
        add_row(table, i);
    tree_link(&table->nodes);
    add_totals(table);
}

void functions_free(struct function_table *table) {
    pool_free(&table->functions);
    pool_free(&table->by_name);
    pool_free(&table->by_origin);
    pool_free(&table->nodes);
    memo_free(&table->by_frame);
    stack_map_free(&table->by_stack);
    buffer_free(&table->scratch);
}
