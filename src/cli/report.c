#include "cli/report.h"

#include "base/worker.h"

const char *const section_names[SECTIONS] = {
    [SPLIT_THREADS] = "threads",     [SPLIT_PROCESSES] = "processes",
    [SPLIT_MODULES] = "modules",     [SPLIT_LINES] = "lines",
    [SPLIT_STACKS] = "stacks",       [SECTION_FUNCTIONS] = "functions",
    [SECTION_CALLS] = "calls",       [SECTION_TREE] = "tree",
    [SECTION_PATHS] = "paths",       [SECTION_OFFSETS] = "offsets",
    [SECTION_COUNTERS] = "counters", [SECTION_WAITS] = "waits",
    [SECTION_CRASHES] = "crashes"};

size_t report_rows(const struct report *report, size_t count, size_t usual) {
    uint64_t top = report->session->options.top;
    return (size_t)MIN(count, top == UNKNOWN ? usual : top ? top : count);
}

static bool choose_sections(struct report *report) {
    const struct options *options = &report->session->options;
    struct span rest = span_of(options->show);
    for (size_t i = 0; !options->show && i < SECTIONS; i++)
        report->shows[i] = options->json ? i != SPLIT_THREAD_NAMES && i != SECTION_PATHS
                                         : !options->callers && i != SPLIT_THREADS &&
                                               i != SPLIT_STACKS && i != SECTION_OFFSETS;
    while (rest.size) {
        struct span name = rest;
        if (!span_split(rest, ",", &name, &rest))
            rest.size = 0;
        size_t i = 0;
        while (i < SECTIONS && !(name.size && span_is(name, section_names[i])))
            i++;
        if (i == SECTIONS)
            return fail(&report->session->error, TRACEMILL_USAGE, "no section is called '%.*s'",
                        SPAN_FORMAT(name));
        report->shows[i] = true;
    }
    return true;
}

static void rank_offsets(struct report *report) {
    bool is_json = report->session->options.json;
    const struct call_tree *tree = report->of_offsets = is_json ? &report->by_range : report->tree;
    if (!stack_table_has_ranges(&report->totals->table.stacks) ||
        (is_json && !call_tree_build(&report->by_range, &report->totals->table, ADDRESS_RANGE)))
        return;
    id_list ranked = call_tree_rank_functions(tree);
    VECTOR_EACH (id, &ranked) {
        const struct function *function = function_at(&tree->functions.list, *id);
        if (function->is_unnamed && function->module)
            VECTOR_PUSH(&report->offsets, *id);
    }
    VECTOR_FREE(&ranked);
}

static void build_breakdowns(void *context) {
    struct report *report = context;
    for (unsigned kind = 0; kind < BREAKDOWNS; kind++)
        if (report->shows[kind])
            breakdown_build(&report->breakdowns[kind], &report->totals->table, kind);
}

static void analyse(struct report *report) {
    const struct options *options = &report->session->options;
    struct side_job breakdowns = {build_breakdowns, .context = report};
    side_job_start(&breakdowns);
    report->functions = call_tree_rank_functions(report->tree);
    report->calls = call_tree_rank_calls(report->tree);
    if (report->shows[SECTION_OFFSETS])
        rank_offsets(report);
    if (report->shows[SECTION_PATHS] || (report->shows[SECTION_TREE] && !options->json))
        paths_build(&report->paths, report->tree, !options->full_names);
    if (report->shows[SECTION_COUNTERS])
        report->counters = readings_rank(&report->totals->readings);
    waits_build(&report->waits, report->tree);
    if (report->shows[SECTION_CRASHES])
        crashes_build(&report->crashes, &report->totals->table, report->summary);
    if (options->callers)
        neighbours_find(&report->neighbours, report->tree, options->callers);
    side_job_finish(&breakdowns);
}

static void warn_of_empty_sections(struct report *report) {
    const struct options *options = &report->session->options;
    if (options->callers && !report->neighbours.matched.count)
        warn(&report->session->warnings, "--callers '%s' matches no function; * is a wildcard",
             options->callers);
    if (options->show && report->shows[SPLIT_LINES] &&
        !report->breakdowns[SPLIT_LINES].ranked.count)
        warn(&report->session->warnings,
             "no sample has a source line; --symbols adds them from a file with DWARF");
    if (options->show && report->shows[SECTION_WAITS] && !report->waits.ranked.count)
        warn(&report->session->warnings, "no sample says what its thread waits for; "
                                         "--show paths has the stacks of those that wait");
    if (options->show && report->shows[SECTION_CRASHES] && !report->crashes.count)
        warn(&report->session->warnings, "no thread is known to have crashed");
}

static bool work_out(struct report *report) {
    struct session *session = report->session;
    if (!choose_sections(report) || !session_open_operands(session) ||
        (!session->options.json &&
         !tracemill_set(session->trace, "offsets", NULL, &session->error)))
        return false;
    report->totals = tracemill_table_read(session->trace, &session->error);
    if (!session_close_trace(session) || !report->totals)
        return false;
    report->part = &report->totals->table.part;
    report->summary = &report->totals->summary;
    report->tree = &report->totals->tree;
    analyse(report);
    warn_of_empty_sections(report);
    return memory_check(&session->error);
}

static int run(struct session *session) {
    struct report report = {.session = session};
    bool done = work_out(&report);
    if (done && session->options.json)
        done = report_print_json(&report);
    else if (done)
        report_print_text(&report);
    for (size_t kind = 0; kind < BREAKDOWNS; kind++)
        breakdown_free(&report.breakdowns[kind]);
    VECTOR_FREE(&report.functions);
    VECTOR_FREE(&report.calls);
    VECTOR_FREE(&report.offsets);
    VECTOR_FREE(&report.counters);
    free(report.depths);
    paths_free(&report.paths);
    waits_free(&report.waits);
    crashes_free(&report.crashes);
    neighbours_free(&report.neighbours);
    call_tree_free(&report.by_range);
    tracemill_table_free(report.totals);
    buffer_free(&report.scratch);
    return done ? session_finish(session, EXIT_DONE) : EXIT_NOT_DONE;
}

const struct command report_command = {
    .name = "report",
    .operands = "INPUT...",
    .summary = "Say where the time went",
    .details = "Self is the share in a function itself, and total includes what it called.\n"
               "The sections are crashes, waits, paths, functions, calls, offsets, threads,\n"
               "processes, modules, lines, counters, tree and stacks.\n",
    .example = "tracemill report run.tmill --no-idle --show functions,tree --depth 4",
    .groups = OPTIONS_JSON | OPTIONS_TABLES | OPTIONS_REPORT | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
