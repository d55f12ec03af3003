#include "cli/report.h"

const char *const section_names[SECTIONS] = {
    [BY_THREAD] = "threads",        [BY_PROCESS] = "processes",
    [BY_MODULE] = "modules",        [BY_LINE] = "lines",
    [BY_STACK] = "stacks",          [SECTION_FUNCTIONS] = "functions",
    [SECTION_CALLS] = "calls",      [SECTION_TREE] = "tree",
    [SECTION_PATHS] = "paths",      [SECTION_OFFSETS] = "offsets",
    [SECTION_COUNTERS] = "counters"};

size_t report_rows(const struct report *report, size_t count, size_t usual) {
    uint64_t top = report->session->options.top;
    return (size_t)MIN(count, top == UNKNOWN ? usual : top ? top : count);
}

static bool choose_sections(struct report *report) {
    const struct options *options = &report->session->options;
    struct span rest = span_of(options->show);
    for (size_t i = 0; !options->show && i < SECTIONS; i++)
        report->shows[i] = options->json ? i != BY_THREAD_NAME && i != SECTION_PATHS
                                         : !options->callers && i != BY_THREAD && i != BY_STACK &&
                                               i != SECTION_OFFSETS;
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

static int most_self_first(const void *left, const void *right) {
    const struct function *a = RANKED(struct function, left);
    const struct function *b = RANKED(struct function, right);
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(pool_id(a), pool_id(b));
}

static int most_call_time_first(const void *left, const void *right) {
    const struct function *a = RANKED(struct function, left);
    const struct function *b = RANKED(struct function, right);
    if (!a->calls != !b->calls)
        return a->calls ? -1 : 1;
    return a->call_total_ns != b->call_total_ns ? COMPARE(b->call_total_ns, a->call_total_ns)
                                                : COMPARE(pool_id(a), pool_id(b));
}

static void rank_offsets(struct report *report) {
    struct function_table *table = report->table.patches ? &report->table : &report->patched;
    if (table == &report->patched) {
        table->patches = &report->patches;
        functions_build(table, &report->profile);
    }
    for (size_t id = 1; id <= pool_count(&table->functions); id++) {
        const struct function *function = pool_at(&table->functions, id);
        if (function->is_unnamed && function->module)
            VECTOR_PUSH(&report->offsets, function);
    }
    VECTOR_SORT(&report->offsets, most_self_first);
}

static void analyse(struct report *report) {
    const struct options *options = &report->session->options;
    patches_find(&report->patches, &report->profile.copier.tables);
    report->table.patches = options->json ? NULL : &report->patches;
    functions_build(&report->table, &report->profile);
    report->functions = rank_entries(&report->table.functions, most_self_first);
    report->calls = rank_entries(&report->table.functions, most_call_time_first);
    while (report->calls.count &&
           !((const struct function *)report->calls.items[report->calls.count - 1])->calls)
        report->calls.count--;
    for (unsigned kind = 0; kind < BREAKDOWNS; kind++)
        if (report->shows[kind])
            breakdown_build(&report->breakdowns[kind], &report->profile, kind);
    if (report->shows[SECTION_OFFSETS] && report->patches.count)
        rank_offsets(report);
    if (report->shows[SECTION_PATHS] || (report->shows[SECTION_TREE] && !options->json))
        outline_build(&report->outline, &report->table, !options->full_names);
    report->counters = readings_rank(&report->readings);
    if (options->callers)
        neighbours_find(&report->neighbours, &report->table, options->callers);
    if (options->callers && !report->neighbours.matched.count)
        warn(&report->session->warnings, "--callers '%s' matches no function; * is a wildcard",
             options->callers);
}

static bool work_out(struct report *report) {
    struct session *session = report->session;
    if (!choose_sections(report) || !session_open_operands(session))
        return false;
    if (report->shows[SECTION_PATHS])
        profile_tell_states(&report->profile, &session->options.trace.filter.idle_rules);
    for (const struct batch *batch; (batch = trace_read(session->trace, &session->error));) {
        summary_add(&report->summary, batch);
        profile_add(&report->profile, batch);
        if (report->shows[SECTION_COUNTERS])
            readings_add(&report->readings, batch);
    }
    if (!session_close_trace(session) ||
        !profile_finish(&report->profile, &session->warnings, &session->error))
        return false;
    analyse(report);
    return memory_check(&session->error);
}

static int run(struct session *session) {
    struct report report = {.session = session, .profile.asked_value = session->options.value};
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
    readings_free(&report.readings);
    VECTOR_FREE(&report.patches);
    outline_free(&report.outline);
    neighbours_free(&report.neighbours);
    functions_free(&report.table);
    functions_free(&report.patched);
    profile_free(&report.profile);
    summary_free(&report.summary);
    buffer_free(&report.scratch);
    return done ? session_finish(session, EXIT_DONE) : EXIT_NOT_DONE;
}

const struct command report_command = {
    .name = "report",
    .operands = "INPUT...",
    .summary = "Say where the time went",
    .details = "Self is the share in a function itself, and total includes what it called.\n"
               "The sections are paths, functions, calls, offsets, threads, processes, modules,\n"
               "lines, counters, tree and stacks.\n",
    .example = "tracemill report run.tmill --no-idle --show functions,tree --depth 4",
    .groups = OPTIONS_JSON | OPTIONS_TABLES | OPTIONS_REPORT | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
