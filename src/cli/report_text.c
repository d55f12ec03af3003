/* The report for people: its header, and which sections get how much room. */
#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"

/* With their headings, the sections up to the paths cannot take more than the whole. */
enum {
    OVERVIEW_LINES = 60,
    CRASH_ROWS = 8,
    WAIT_ROWS = 5,
    PATH_ROWS = 6,
    FUNCTION_ROWS = 10,
    THREAD_ROWS = 4,
    LINE_ROWS = 3,
    TREE_ROWS = 16,
    COUNTER_ROWS = 10,
    LINES_AROUND_ROWS = 4,
    ASKED_ROWS = 60,
    ASKED_STACKS = 12,
};

static void print_title(struct printer *printer) {
    const struct summary *summary = printer->report->summary;
    const struct table_part *part = printer->report->part;
    struct buffer *out = printer->out;
    text_add_printable(out, span_of(printer->report->session->input));
    buffer_printf(out, ": %s",
                  say_count(part->events[part->measure], measure_nouns[part->measure]).text);
    if (pool_count(&summary->inputs) > 1)
        buffer_printf(out, " in %s", say_count(pool_count(&summary->inputs), "input").text);
    else if (summary->all.has_clock && counts_duration(&summary->all))
        buffer_printf(out, " over %s", say_duration(counts_duration(&summary->all)).text);
    if (pool_count(&summary->threads))
        buffer_printf(out, ", %s", say_count(pool_count(&summary->threads), "thread").text);
    if (part->weighing != BY_COUNT) {
        buffer_add_text(out, "; shares are by ");
        text_add_printable(out, span_of(part->weighing == BY_VALUE ? part->counted->key.name
                                        : part->is_cpu_time        ? "time on a processor"
                                                                   : "time"));
    }
    end_line(printer);
}

static void print_header(struct printer *printer) {
    const struct counts *counts = &printer->report->summary->all;
    struct buffer *out = printer->out;
    const struct finding_totals *findings = &counts->findings;
    uint64_t samples = counts->events[TRACEMILL_SAMPLE];
    print_title(printer);
    if (samples || findings->missing)
        buffer_printf(out, "Missing samples: %s%s. Unnamed: %s (%s).",
                      findings->unmeasured && findings->missing ? "at least " : "",
                      findings->unmeasured && !findings->missing
                          ? "unknown"
                          : say_number(findings->missing).text,
                      say_number(samples - counts->named).text,
                      say_share(samples - counts->named, samples).text);
    if (counts->doubtful)
        buffer_printf(out, " Doubtful: %s.", say_number(counts->doubtful).text);
    if (counts->partial)
        buffer_printf(out, " Partial stacks: %s.", say_number(counts->partial).text);
    if (findings->count) {
        buffer_add_text(out, out->size > printer->line_start ? " Faults: " : "Faults: ");
        finding_totals_describe(out, findings);
        buffer_add_byte(out, '.');
    }
    if (out->size > printer->line_start)
        end_line(printer);
    print_queued(printer);
}

static bool has_stacks(const struct report *report) {
    const struct weighted_tree *nodes = &report->tree->nodes;
    for (uint32_t root = nodes->first_child[0]; root; root = nodes->next_sibling[root])
        if (nodes->first_child[root])
            return true;
    return false;
}

static size_t rows_left(const struct printer *printer) {
    return OVERVIEW_LINES - MIN(printer->lines + LINES_AROUND_ROWS, OVERVIEW_LINES);
}

static size_t fitting(const struct printer *printer, size_t rows) {
    return MIN(rows, rows_left(printer));
}

/* Sections that would only repeat another are left out. */
static void print_overview(struct printer *printer) {
    const struct report *report = printer->report;
    const struct options *options = &report->session->options;
    bool is_of_calls = report->part->measure == MEASURE_CALL_TIME;
    bool is_flat = !has_stacks(report);
    print_crashes(printer, CRASH_ROWS);
    print_waits(printer, WAIT_ROWS);
    bool has_more_paths = !is_flat && print_paths(printer, PATH_ROWS);
    if (!is_of_calls)
        print_functions(printer, &report->functions,
                        fitting(printer, is_flat ? 2 * FUNCTION_ROWS : FUNCTION_ROWS));
    print_calls(printer, fitting(printer, is_of_calls ? FUNCTION_ROWS : LINE_ROWS));
    print_breakdown(printer, SPLIT_THREAD_NAMES, fitting(printer, THREAD_ROWS));
    print_breakdown(printer, SPLIT_LINES, fitting(printer, LINE_ROWS));
    if ((report->breakdowns[SPLIT_PROCESSES].ranked.count > 1 ||
         report->breakdowns[SPLIT_MODULES].ranked.count > 1) &&
        (rows_left(printer) || options->top != UNKNOWN)) {
        end_line(printer);
        print_breakdown_briefly(printer, SPLIT_PROCESSES);
        print_breakdown_briefly(printer, SPLIT_MODULES);
    }
    print_counters(printer, fitting(printer, COUNTER_ROWS));
    size_t room = rows_left(printer);
    bool is_asked_for = options->depth != UNKNOWN || (!is_flat && options->top != UNKNOWN);
    if (is_asked_for || (has_more_paths && room > 2))
        print_tree(printer, MIN(room, TREE_ROWS));
}

static void print_asked(struct printer *printer) {
    const struct report *report = printer->report;
    print_crashes(printer, ASKED_ROWS);
    if (report->shows[SECTION_WAITS])
        print_waits(printer, ASKED_ROWS);
    if (report->shows[SECTION_PATHS])
        print_paths(printer, ASKED_ROWS);
    if (report->shows[SECTION_FUNCTIONS])
        print_functions(printer, &report->functions, ASKED_ROWS);
    if (report->shows[SECTION_OFFSETS])
        print_functions(printer, &report->offsets, ASKED_ROWS);
    if (report->shows[SECTION_CALLS])
        print_calls(printer, ASKED_ROWS);
    for (unsigned kind = 0; kind < SPLIT_STACKS; kind++)
        print_breakdown(printer, kind, ASKED_ROWS);
    print_counters(printer, ASKED_ROWS);
    if (report->shows[SECTION_TREE])
        print_tree(printer, ASKED_ROWS);
    print_breakdown(printer, SPLIT_STACKS, ASKED_STACKS);
}

void report_print_text(struct report *report) {
    const struct options *options = &report->session->options;
    struct printer printer = {.report = report,
                              .out = &report->session->output.pending,
                              .width = display_width(report->session->output.fd),
                              .is_overview = !options->show && !options->callers,
                              .whole_names = options->full_names};
    print_header(&printer);
    if (!tree_last(&report->tree->nodes.tree)) {
        print_counters(&printer, printer.is_overview ? rows_left(&printer) : ASKED_ROWS);
        return;
    }
    if (report->neighbours.matched.count)
        print_neighbours(&printer, 2 * FUNCTION_ROWS);
    (printer.is_overview ? print_overview : print_asked)(&printer);
}
