#include "cli/diff.h"

#include "exporters/html/diff_page.h"

enum { EXIT_UNDECIDED = EXIT_NOT_DONE + 1 };

const char *const side_names[SIDES] = {"before", "after"};

size_t diff_rows(const struct diff *diff, size_t usual) {
    uint64_t top = diff->session->options.top;
    return (size_t)MIN(diff->comparison.shares.ranked.count, top == UNKNOWN ? usual
                                                             : top          ? top
                                                                            : SIZE_MAX);
}

/* Whether a filter picks a part of each run. Dropping what is idle leaves all of the work. */
static bool picks_a_part(const struct options *options) {
    static const char *const filters[] = {"thread",   "cpu",     "since",   "until",
                                          "function", "exclude", "crashed", NULL};
    for (size_t i = 0; i < options->for_library.count; i += 2)
        if (span_is_any(span_of(options->for_library.items[i]), filters))
            return true;
    return false;
}

static double percent_of(uint64_t billionths) {
    return billionths == UNKNOWN ? -1 : (double)billionths / 1e9;
}

static bool compare(struct diff *diff) {
    struct session *session = diff->session;
    const struct options *options = &session->options;
    struct call_table *table = &diff->comparison.runs.table;
    struct span page = span_of(options->output);
    if (options->output && !span_ends(page, ".html") && !span_ends(page, ".htm"))
        return fail(&session->error, TRACEMILL_USAGE, "-o names a page, so it must end in .html");
    diff->comparison.criteria =
        (struct criteria){percent_of(options->threshold), percent_of(options->slower),
                          options->ignore_values, picks_a_part(options)};
    /* Other jobs on the machine decide that time, and the program is not to be blamed for it. */
    table->omits_queued = options->slower != UNKNOWN && !table->asked_value;
    if (!diff_read_side(diff, BEFORE) || !diff_read_side(diff, AFTER) ||
        !comparison_judge(&diff->comparison, &session->warnings, &session->error) ||
        (options->output &&
         !(diff_page_write(&diff->comparison, &session->output.pending, &session->error) &&
           output_open(diff->output, "-", &session->error))))
        return false;
    (options->json ? diff_print_json : diff_print_text)(diff);
    return memory_check(&session->error) &&
           (!options->output || output_commit(diff->output, &session->error));
}

static int run(struct session *session) {
    static const int statuses[VERDICTS] = {EXIT_DONE, EXIT_UNDECIDED, EXIT_DONE_BUT};
    struct output beside_page = {0};
    struct diff diff = {session,
                        .output = session->options.output ? &beside_page : &session->output};
    tracemill_trace *options = session_new_trace(session); /* they must outlast each run's trace */
    if (!options)
        return EXIT_NOT_DONE;
    runs_open(&diff.comparison.runs, options->value, &options->options.filter.idle_rules);
    int status =
        compare(&diff) ? session_finish(session, statuses[diff.comparison.verdict]) : EXIT_NOT_DONE;
    comparison_free(&diff.comparison);
    tracemill_close(options);
    output_close(&beside_page);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "Say what changed between two traces",
    .details = "For samples: the functions whose share changed by more than noise.\n"
               "For calls and steps: the first event where the runs part, and how each ended.\n"
               "A side may be a folder of runs; those of the same name are compared in pairs.\n"
               "Exit status: 0 pass; 1 fail; 3 undecided, for a change that is over the limit\n"
               "in runs too noisy to be sure.\n",
    .example = "tracemill diff main/ branch/ --slower 10 --no-idle",
    .groups = OPTIONS_JSON | OPTIONS_TABLES | OPTIONS_DIFF | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
