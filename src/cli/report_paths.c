/* The sections of a report that show who calls whom, with several functions on a line. */
#include "cli/display.h"
#include "cli/report_printer.h"
#include "model/label.h"

enum { PATH_LINES = 15, MOST_LINES_FOR_A_PATH = 5, PATH_INDENT = 9, LONGEST_NAME = 56 };

static const struct function *function_of(const struct printer *printer, uint32_t node) {
    return report_function(printer->report, tree_item(&printer->report->paths.nodes.tree, node));
}

static uint32_t caller_of(const struct printer *printer, uint32_t node) {
    return tree_parent(&printer->report->paths.nodes.tree, node);
}

static void add_short_name(struct buffer *out, struct printer *printer, uint32_t node) {
    function_add_label(out, function_of(printer, node),
                       printer->whole_names ? NAME_WHOLE : NAME_SHORT,
                       printer->whole_names ? SIZE_MAX : LONGEST_NAME);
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
static uint32_t purpose_of(const struct printer *printer, uint32_t node) {
    const uint64_t *total = printer->report->paths.nodes.total;
    uint64_t most = saturating_add(total[node], total[node] / 10);
    for (uint32_t outer = node; outer && total[outer] <= most; outer = caller_of(printer, outer))
        node = function_of(printer, outer)->is_unnamed ? node : outer;
    return node;
}

/* The outermost function that has a name, or 0. */
static uint32_t last_named(const struct printer *printer, uint32_t node) {
    uint32_t named = 0;
    for (; node; node = caller_of(printer, node))
        named = function_of(printer, node)->is_unnamed ? named : node;
    return named;
}

/* Of a run of unnamed callers only the first is shown, if named ones follow. */
static uint32_t next_shown(const struct printer *printer, uint32_t node, uint32_t named) {
    uint32_t next = caller_of(printer, node);
    while (named && next > named && function_of(printer, node)->is_unnamed &&
           function_of(printer, next)->is_unnamed)
        next = caller_of(printer, next);
    return next;
}

static void add_steps(struct printer *printer, const struct path *path, size_t last_line) {
    uint32_t purpose = purpose_of(printer, path->end);
    uint32_t named = printer->whole_names ? 0 : last_named(printer, path->end);
    struct buffer ending = {0};
    struct buffer word = {0};
    buffer_add_text(&ending, " < ... < ");
    add_short_name(&ending, printer, purpose);
    const char *separator = " ";
    uint32_t node = path->end;
    for (uint32_t next = 0; node; node = next) {
        ending.size = node == purpose ? 0 : ending.size;
        buffer_set(&word, span_of(separator));
        add_short_name(&word, printer, node);
        if (node == path->end)
            buffer_add_span(printer->out, buffer_span(&word));
        else if (!add_step(printer, buffer_span(&word), last_line, ending.size + strlen(" < ...")))
            break;
        next = next_shown(printer, node, named);
        separator = next == caller_of(printer, node) ? " < " : " < ... < ";
    }
    if (node == purpose)
        buffer_add_span(printer->out, buffer_span(&word));
    buffer_add_span(printer->out, buffer_span(&ending));
    if (node && (!(ending.size || node == purpose) || caller_of(printer, purpose)))
        buffer_add_text(printer->out, " < ...");
    end_line(printer);
    buffer_free(&ending);
    buffer_free(&word);
}

static void print_path(struct printer *printer, const struct path *path, size_t lines) {
    struct report *report = printer->report;
    const char *state = path->is_idle ? "idle" : path->is_waiting ? "waiting" : "";
    bool tells_threads = path->threads && pool_count(&report->summary->threads) > 1;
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
    const struct paths *all = &printer->report->paths;
    const id_list *paths = &all->ranked;
    bool is_bounded = printer->is_overview && printer->report->session->options.top == UNKNOWN;
    size_t first_idle = 0;
    while (first_idle < paths->count && !path_ranked(all, first_idle)->is_idle)
        first_idle++;
    rows = report_rows(printer->report, paths->count, rows);
    add_heading(printer, "Paths, innermost first");
    size_t last_line = printer->lines + PATH_LINES;
    uint64_t rest = printer->report->part->total;
    for (size_t i = 0; i < rows && !memory_has_failed(); i++) {
        bool takes_idle = i && i == rows - 1 && i < first_idle && first_idle < paths->count;
        const struct path *path = path_ranked(all, takes_idle ? first_idle : i);
        size_t lines = path->is_idle && first_idle ? 1
                       : i                         ? MOST_LINES_FOR_A_PATH - 2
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
static void add_chain(struct printer *printer, uint32_t start, uint32_t end) {
    struct buffer name = {0};
    add_short_name(printer->out, printer, start);
    size_t used = printer_column(printer) + strlen(" > ...");
    uint32_t skipped = end;
    for (; skipped != start; skipped = caller_of(printer, skipped)) {
        name.size = 0;
        add_short_name(&name, printer, skipped);
        used += name.size + strlen(" > ");
        if (used > printer->width && skipped != end && !printer->whole_names)
            break;
    }
    buffer_add_text(printer->out, skipped == start ? "" : " > ...");
    while (skipped != end) {
        skipped = printer->report->paths.nodes.first_child[skipped];
        buffer_add_text(printer->out, " > ");
        add_short_name(printer->out, printer, skipped);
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
    const struct weighted_tree *nodes = &printer->report->tree->nodes;
    size_t depth = 1;
    for (uint32_t node = nodes->first_child[0]; node;
         node = weighted_tree_next(nodes, node, depth != deepest, &depth)) {
        start_tree_line(printer, nodes->total[node], nodes->self[node], depth - 1);
        end_with_function(printer, tree_item(&nodes->tree, node), false);
    }
}

static void print_chains(struct printer *printer, uint64_t least) {
    const struct weighted_tree *nodes = &printer->report->paths.nodes;
    id_list ends = {0}; /* of the lines that the next one may be under */
    size_t depth = 0;
    bool is_pruned = false;
    for (uint32_t node = nodes->first_child[0]; node;) {
        if (nodes->total[node] < least) {
            is_pruned |= nodes->total[node] > 0;
            node = weighted_tree_next(nodes, caller_of(printer, node), false, &depth);
            continue;
        }
        while (ends.count && ends.items[ends.count - 1] != caller_of(printer, node))
            ends.count--;
        uint32_t end = chain_end(nodes, node, least);
        start_tree_line(printer, nodes->total[node], nodes->self[end], ends.count);
        add_chain(printer, node, end);
        VECTOR_PUSH(&ends, end);
        node = weighted_tree_next(nodes, end, true, &depth);
    }
    if (is_pruned) {
        buffer_printf(printer->out, "  Calls under %s are left out.",
                      say_share(least, printer->report->part->total).text);
        end_line(printer);
    }
    VECTOR_FREE(&ends);
}

void print_tree(struct printer *printer, size_t rows) {
    const struct report *report = printer->report;
    const struct weighted_tree *nodes = &report->paths.nodes;
    uint64_t heaviest = nodes->total[nodes->first_child[0]];
    uint64_t depth = report->session->options.depth;
    uint64_t least = tree_least_weight(nodes, report_rows(report, SIZE_MAX - 1, rows));
    if (depth == UNKNOWN && nodes->first_child[0] && heaviest < least) {
        if (printer->is_overview)
            return;
        least = heaviest; /* there are more equal roots than rows */
    }
    add_heading(printer, "  Total   Self  Call tree");
    if (depth == UNKNOWN)
        print_chains(printer, least);
    else
        print_levels(printer, depth);
}
