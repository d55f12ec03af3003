/* The sections of a report that show who calls whom, with several functions on a line. */
#include "analysis/names.h"
#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"
#include "model/label.h"

enum { PATH_LINES = 15, MOST_LINES_FOR_A_PATH = 5, PATH_INDENT = 9, LONGEST_NAME = 56 };

static void add_short_name(struct buffer *out, struct printer *printer,
                           const struct function *function) {
    struct span label = function_label(function, &printer->report->scratch);
    struct buffer bare = {0};
    if (!printer->whole_names && function->is_runtime &&
        (span_starts(label, "__") || span_contains(label, "@@")))
        label = name_without_aliasing(label);
    if (!printer->whole_names && !function->has_namesake)
        name_add_bare(&bare, label);
    display_name(out, bare.size ? buffer_span(&bare) : label, LONGEST_NAME, printer->whole_names);
    buffer_free(&bare);
}

/* Adds a word to a path, on a new line if need be. False if that would be past `last_line`. */
static bool add_step(struct printer *printer, struct span word, size_t last_line, size_t spare) {
    bool is_last_line = printer->lines >= last_line;
    if (printer_column(printer) + word.size + (is_last_line ? spare : 0) > printer->width) {
        if (is_last_line)
            return false;
        end_line(printer);
        buffer_printf(printer->out, "%*s", PATH_INDENT - 1, "");
        if (printer->lines >= last_line && PATH_INDENT + word.size + spare > printer->width)
            return false;
    }
    buffer_add_span(printer->out, word);
    return true;
}

/* The outermost function in which a path has most of the weight: what the thread set out to do. */
static const struct tree_node *purpose_of(const struct path *path) {
    const struct tree_node *node = path->key.end;
    uint64_t most = saturating_add(node->total, node->total / 10);
    for (const struct tree_node *outer = node; outer->key.parent && outer->total <= most;
         outer = outer->key.parent)
        node = outer->key.function->is_unnamed ? node : outer;
    return node;
}

/* The outermost function that has a name, or NULL. */
static const struct tree_node *last_named(const struct tree_node *node) {
    const struct tree_node *named = NULL;
    for (; node->key.parent; node = node->key.parent)
        named = node->key.function->is_unnamed ? named : node;
    return named;
}

/* Of a run of unnamed callers only the first is shown, if named ones follow. */
static const struct tree_node *next_shown(const struct tree_node *node,
                                          const struct tree_node *named) {
    const struct tree_node *next = node->key.parent;
    while (named && next->depth > named->depth && node->key.function->is_unnamed &&
           next->key.function->is_unnamed)
        next = next->key.parent;
    return next;
}

static void add_steps(struct printer *printer, const struct path *path, size_t last_line) {
    const struct tree_node *purpose = purpose_of(path);
    const struct tree_node *named = printer->whole_names ? NULL : last_named(path->key.end);
    struct buffer ending = {0};
    struct buffer word = {0};
    buffer_add_text(&ending, " < ... < ");
    add_short_name(&ending, printer, purpose->key.function);
    const char *separator = " ";
    const struct tree_node *node = path->key.end;
    for (const struct tree_node *next = NULL; node->key.parent; node = next) {
        ending.size = node == purpose ? 0 : ending.size;
        buffer_set(&word, span_of(separator));
        add_short_name(&word, printer, node->key.function);
        if (node == path->key.end)
            buffer_add_span(printer->out, buffer_span(&word));
        else if (!add_step(printer, buffer_span(&word), last_line, ending.size + strlen(" < ...")))
            break;
        next = next_shown(node, named);
        separator = next == node->key.parent ? " < " : " < ... < ";
    }
    if (node == purpose)
        buffer_add_span(printer->out, buffer_span(&word));
    buffer_add_span(printer->out, buffer_span(&ending));
    if (node->key.parent && (!(ending.size || node == purpose) || purpose->key.parent->key.parent))
        buffer_add_text(printer->out, " < ...");
    end_line(printer);
    buffer_free(&ending);
    buffer_free(&word);
}

static void print_path(struct printer *printer, const struct path *path, size_t lines) {
    struct report *report = printer->report;
    const char *state = path->key.is_idle ? "idle" : path->key.is_waiting ? "waiting" : "";
    bool tells_threads = path->threads && pool_count(&report->summary.threads) > 1;
    add_share(printer, path->weight);
    buffer_add_text(printer->out, tells_threads || *state ? "  " : " ");
    if (tells_threads && path->threads > 1)
        buffer_add_text(printer->out, say_count(path->threads, "thread").text);
    else if (tells_threads)
        display_name(printer->out, thread_label(path->thread, &report->scratch), LONGEST_NAME,
                     false);
    if (tells_threads || *state)
        buffer_printf(printer->out, "%s%s:", tells_threads && *state ? ", " : "", state);
    add_steps(printer, path, saturating_add(printer->lines, lines - 1));
}

/* The heaviest idle path is always shown, since it may be all that the program does. */
bool print_paths(struct printer *printer, size_t rows) {
    const struct ranking *paths = &printer->report->outline.ranked;
    bool is_bounded = printer->is_overview && printer->report->session->options.top == UNKNOWN;
    size_t first_idle = 0;
    while (first_idle < paths->count &&
           !((const struct path *)paths->items[first_idle])->key.is_idle)
        first_idle++;
    rows = report_rows(printer->report, paths->count, rows);
    add_heading(printer, "Paths, innermost first");
    size_t last_line = printer->lines + PATH_LINES;
    uint64_t rest = printer->report->profile.total;
    for (size_t i = 0; i < rows && !memory_has_failed(); i++) {
        bool takes_idle = i && i == rows - 1 && i < first_idle && first_idle < paths->count;
        const struct path *path = paths->items[takes_idle ? first_idle : i];
        size_t lines = path->key.is_idle && first_idle ? 1
                       : i                             ? MOST_LINES_FOR_A_PATH - 2
                                                       : MOST_LINES_FOR_A_PATH;
        print_path(printer, path,
                   is_bounded ? MIN(lines, last_line - printer->lines - (rows - i - 1)) : SIZE_MAX);
        rest -= path->weight;
    }
    if (rows < paths->count) {
        add_share(printer, rest);
        buffer_printf(printer->out, "  in %s", say_count(paths->count - rows, "more path").text);
        end_line(printer);
    }
    return rows < paths->count;
}

/* "first > ... > last", with as many of the innermost as fit. */
static void add_chain(struct printer *printer, const struct tree_node *start,
                      const struct tree_node *end) {
    struct buffer name = {0};
    add_short_name(printer->out, printer, start->key.function);
    size_t used = printer_column(printer) + strlen(" > ...");
    const struct tree_node *skipped = end;
    for (; skipped != start; skipped = skipped->key.parent) {
        name.size = 0;
        add_short_name(&name, printer, skipped->key.function);
        used += name.size + strlen(" > ");
        if (used > printer->width && skipped != end && !printer->whole_names)
            break;
    }
    buffer_add_text(printer->out, skipped == start ? "" : " > ...");
    while (skipped != end) {
        skipped = skipped->first_child;
        buffer_add_text(printer->out, " > ");
        add_short_name(printer->out, printer, skipped->key.function);
    }
    end_line(printer);
    buffer_free(&name);
}

static void start_tree_line(struct printer *printer, uint64_t total, uint64_t self, size_t level) {
    add_share(printer, total);
    add_share(printer, self);
    buffer_printf(printer->out, "  %*s", (int)MIN(2 * level, printer->width / 2), "");
}

/* Every frame down to a depth, each on its line. */
static void print_levels(struct printer *printer, uint64_t deepest) {
    size_t depth = 1;
    for (const struct tree_node *node = printer->report->table.root.first_child; node;
         node = tree_next(node, depth != deepest, &depth)) {
        start_tree_line(printer, node->total, node->self, depth - 1);
        end_with_name(printer, function_label(node->key.function, &printer->report->scratch),
                      span_of(""));
    }
}

static void print_chains(struct printer *printer, uint64_t least) {
    VECTOR(const struct tree_node *) ends = {0}; /* of the lines that the next one may be under */
    size_t depth = 0;
    bool is_pruned = false;
    for (const struct tree_node *node = printer->report->outline.root.first_child; node;) {
        if (node->total < least) {
            is_pruned |= node->total > 0;
            node = tree_next(node, false, &depth);
            continue;
        }
        while (ends.count && ends.items[ends.count - 1] != node->key.parent)
            ends.count--;
        const struct tree_node *end = chain_end(node, least);
        start_tree_line(printer, node->total, end->self, ends.count);
        add_chain(printer, node, end);
        VECTOR_PUSH(&ends, end);
        node = tree_next(end, true, &depth);
    }
    if (is_pruned) {
        buffer_printf(printer->out, "  Calls under %s are left out.",
                      say_share(least, printer->report->profile.total).text);
        end_line(printer);
    }
    VECTOR_FREE(&ends);
}

void print_tree(struct printer *printer, size_t rows) {
    const struct report *report = printer->report;
    const struct tree_node *root = &report->outline.root;
    uint64_t depth = report->session->options.depth;
    uint64_t least = tree_least_weight(root, report_rows(report, SIZE_MAX - 1, rows));
    if (depth == UNKNOWN && root->first_child && root->first_child->total < least) {
        if (printer->is_overview)
            return;
        least = root->first_child->total; /* there are more equal roots than rows */
    }
    add_heading(printer, "  Total   Self  Call tree");
    if (depth == UNKNOWN)
        print_chains(printer, least);
    else
        print_levels(printer, depth);
}
