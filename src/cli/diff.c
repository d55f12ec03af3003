#include "cli/diff.h"

#include "exporters/html/diff_page.h"

const char *const side_names[SIDES] = {"before", "after"};

size_t diff_rows(const struct diff *diff, size_t usual) {
    uint64_t top = diff->session->options.top;
    return (size_t)MIN(diff->comparison.shares.ranked.count, top == UNKNOWN ? usual
                                                             : top          ? top
                                                                            : SIZE_MAX);
}

static bool read_run(struct diff *diff, enum side side, const struct listed_input *input) {
    struct session *session = diff->session;
    struct runs *runs = &diff->comparison.runs;
    if (!session_open_input(session, input))
        return false;
    for (const struct batch *batch; (batch = session_read(session));)
        runs_take(runs, side, batch);
    uint64_t seen =
        session->error.status ? 0 : trace_filter(session->trace->trace)->tally.samples_seen;
    uint64_t kept = runs->summary.all.events[TRACEMILL_SAMPLE];
    return session_close_trace(session) &&
           runs_end_run(runs, side, seen - MIN(kept, seen), &session->warnings, &session->error);
}

/* Each input of a folder is a run. */
static bool read_side(struct diff *diff, enum side side) {
    struct session *session = diff->session;
    const char *operand = session->options.operands.items[side];
    const char *output = session->options.output ? session->options.output : "-";
    struct file_list files = {0};
    struct input_list list = {0};
    bool is_read = file_list_add(&files, operand, NULL, &session->error) &&
                   file_list_allows_output(&files, output, &session->error) &&
                   session_list_inputs(session, &files, &list);
    for (size_t i = 0; is_read && i < list.inputs.count; i++)
        is_read = read_run(diff, side, &list.inputs.items[i]);
    session->input = diff->comparison.names[side] = input_name(operand);
    input_list_free(&list);
    file_list_free(&files);
    return is_read;
}

static double percent_of(uint64_t billionths) {
    return billionths == UNKNOWN ? -1 : (double)billionths / 1e9;
}

static bool compare(struct diff *diff) {
    struct session *session = diff->session;
    const struct options *options = &session->options;
    struct span page = span_of(options->output);
    if (options->output && !span_ends(page, ".html") && !span_ends(page, ".htm"))
        return fail(&session->error, TRACEMILL_USAGE, "-o names a page, so it must end in .html");
    diff->comparison.criteria = (struct criteria){
        percent_of(options->threshold), percent_of(options->slower), options->ignore_values};
    if (!read_side(diff, BEFORE) || !read_side(diff, AFTER) ||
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
    struct output beside_page = {0};
    struct diff diff = {session,
                        .output = session->options.output ? &beside_page : &session->output};
    tracemill_trace *options = session_new_trace(session); /* they must outlast each run's trace */
    if (!options)
        return EXIT_NOT_DONE;
    runs_open(&diff.comparison.runs, options->value, &options->options.filter.idle_rules);
    int status = !compare(&diff) ? EXIT_NOT_DONE
                                 : session_finish(session, diff.comparison.different ? EXIT_DONE_BUT
                                                                                     : EXIT_DONE);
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
               "A side may be a folder of runs. The exit status is 1 if they differ.\n",
    .example = "tracemill diff main.tmill branch.tmill --slower 10",
    .groups = OPTIONS_JSON | OPTIONS_TABLES | OPTIONS_DIFF | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
