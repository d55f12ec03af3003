#include "cli/diff.h"

bool diff_change_fails(const struct diff *diff, const struct share_change *change) {
    uint64_t threshold = diff->session->options.threshold;
    if (threshold == UNKNOWN)
        return change->self_is_real || change->total_is_real;
    double least = (double)threshold / 1e9 - 1e-9;
    /* Call times are measured, not sampled, so there the threshold alone decides. */
    return ((change->self_is_real || !diff->of_samples) && change->self_points > 0 &&
            change->self_points >= least) ||
           ((change->total_is_real || !diff->of_samples) && change->total_points > 0 &&
            change->total_points >= least);
}

static bool read_side(struct diff *diff, enum side side) {
    struct session *session = diff->session;
    diff->profiles[side].copier.names_only = true;
    diff->profiles[side].asked_value = session->options.value;
    if (!session_open_trace(session, side, 1))
        return false;
    for (const struct batch *batch; (batch = trace_read(session->trace, &session->error));) {
        summary_add(&diff->summaries[side], batch);
        profile_add(&diff->profiles[side], batch);
        sequence_add(&diff->sequences[side], batch);
    }
    diff->endings[side] = summary_ending(&diff->summaries[side], &diff->scratch[side]);
    return session_close_trace(session) &&
           profile_finish(&diff->profiles[side], &session->warnings, &session->error);
}

static bool choose_comparison(struct diff *diff) {
    struct session *session = diff->session;
    const char *const *paths = session->options.operands.items;
    bool has_samples[SIDES] = {diff->profiles[BEFORE].has[MEASURE_SAMPLES],
                               diff->profiles[AFTER].has[MEASURE_SAMPLES]};
    bool has_sequence[SIDES] = {diff->sequences[BEFORE].events, diff->sequences[AFTER].events};
    /* A stepping log may end in a backtrace, which does not make it a profile. */
    diff->of_samples =
        !(has_sequence[BEFORE] && has_sequence[AFTER]) && has_samples[BEFORE] && has_samples[AFTER];
    bool of_sequences = (has_sequence[BEFORE] || has_sequence[AFTER]) &&
                        (has_sequence[BEFORE] || !has_samples[BEFORE]) &&
                        (has_sequence[AFTER] || !has_samples[AFTER]);
    return diff->of_samples || of_sequences ||
           fail(&session->error, TRACEMILL_FOREIGN,
                "%s has no samples, so it cannot be compared with %s",
                input_name(paths[has_samples[BEFORE]]), input_name(paths[!has_samples[BEFORE]]));
}

static bool compare(struct diff *diff) {
    struct session *session = diff->session;
    if (!read_side(diff, BEFORE) || !read_side(diff, AFTER) || !choose_comparison(diff))
        return false;
    bool of_call_time = diff->profiles[BEFORE].measure == MEASURE_CALL_TIME &&
                        diff->profiles[AFTER].measure == MEASURE_CALL_TIME;
    /* One side may have steps or calls too, which then are not what is compared. */
    for (size_t side = 0; diff->of_samples && side < SIDES; side++)
        if (diff->profiles[side].measure != MEASURE_SAMPLES)
            profile_weigh_samples(&diff->profiles[side]);
    if (diff->of_samples || of_call_time)
        shares_compare(&diff->shares, diff->profiles);
    VECTOR_EACH (change, &diff->shares.ranked)
        diff->failing_changes += diff_change_fails(diff, *change);
    if (!diff->of_samples) {
        if (!sequences_compare(diff->sequences, session->options.ignore_values, &diff->divergence,
                               &session->error))
            return false;
        /* A log that stops early says nothing of how its run ended, but a signal is news. */
        struct span before = span_of(diff->endings[BEFORE]);
        struct span after = span_of(diff->endings[AFTER]);
        diff->endings_differ = !span_equal(before, after) &&
                               ((before.size && after.size) || span_starts(before, "signal") ||
                                span_starts(after, "signal"));
    }
    diff->different = diff->failing_changes || diff->divergence.found || diff->endings_differ;
    return memory_check(&session->error);
}

static int run(struct session *session) {
    struct diff diff = {.session = session};
    bool compared = compare(&diff);
    if (compared)
        (session->options.json ? diff_print_json : diff_print_text)(&diff);
    for (size_t side = 0; side < SIDES; side++) {
        summary_free(&diff.summaries[side]);
        profile_free(&diff.profiles[side]);
        sequence_free(&diff.sequences[side]);
        buffer_free(&diff.scratch[side]);
    }
    shares_free(&diff.shares);
    divergence_free(&diff.divergence);
    return compared ? session_finish(session, diff.different ? EXIT_DONE_BUT : EXIT_DONE)
                    : EXIT_NOT_DONE;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "Say what changed between two traces",
    .details = "For samples: the functions whose share changed by more than sampling noise.\n"
               "For calls and steps: the first event where the runs part, and how each ended.\n"
               "The exit status is 1 if they differ.\n",
    .example = "tracemill diff main.tmill branch.tmill --threshold 5",
    .groups = OPTIONS_JSON | OPTIONS_TABLES | OPTIONS_DIFF | OPTIONS_VALUE | OPTIONS_INPUT |
              OPTIONS_SYMBOLS | OPTIONS_FILTER,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
