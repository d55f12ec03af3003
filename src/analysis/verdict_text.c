/* The verdict in words, which the command line and the page share. */
#include "analysis/verdict.h"

#include <math.h>

#include "base/text.h"

#define UNSURE ", but noise could explain that"

/* How likely a change may be to exceed the one that noise is said to be able to hide. */
#define CHANCE_OF_MORE_HIDDEN 0.1

static void explain_endings(struct buffer *out, const struct comparison *comparison) {
    const struct run *const *pair = comparison->endings.runs;
    buffer_add_text(out, "The runs ended differently");
    for (size_t side = 0; pair[BEFORE] && side < SIDES; side++) {
        buffer_add_text(out, side ? " before, and " : ": ");
        if (!side && comparison->runs.sides[side].count > 1) {
            text_add_printable(out, span_of(pair[side]->name));
            buffer_add_text(out, " has ");
        }
        text_add_printable(out,
                           span_of(pair[side]->ending ? pair[side]->ending : "no recorded end"));
        buffer_add_text(out, side ? " after" : "");
    }
    buffer_add_text(out, comparison->of_samples
                             ? ". That is not the same work, so no other figure is judged.\n"
                             : ".\n");
}

/* "time", "processor time", or what else the weights are. */
static const char *amount_noun(const struct comparison *comparison) {
    const struct table_part *part = &comparison_typical_run(comparison, AFTER)->part;
    return !comparison->shares.has_time ? "amount" : part->is_cpu_time ? "processor time" : "time";
}

/* With as many decimals as it takes to stay on its side of the limit. */
static void add_percent(struct buffer *out, double percent, double limit) {
    enum { MOST_DECIMALS = 6 };
    int decimals = 1;
    for (; decimals < MOST_DECIMALS && limit > 0; decimals++) {
        double unit = pow(10, decimals);
        if (is_over_limit(round(percent * unit) / unit, limit) == is_over_limit(percent, limit))
            break;
    }
    buffer_printf(out, "%+.*f%%", decimals, percent);
}

static void explain_growth(struct buffer *out, const struct growth *growth, enum verdict verdict,
                           double limit) {
    if (growth->means[BEFORE] <= 0 && growth->means[AFTER] > 0) {
        buffer_add_text(out, " grew from nothing");
    } else {
        buffer_add_text(out, " changed by ");
        add_percent(out, growth->percent, limit);
    }
    if (verdict)
        buffer_printf(out, ", which is %s the limit of %g%%%s",
                      growth->percent > limit + 1e-9 ? "over" : "at", limit,
                      verdict == VERDICT_UNDECIDED ? UNSURE : "");
}

/* The claim is of "N functions", and holds of none but those that are counted. */
static void count_functions(struct buffer *out, const size_t counts[VERDICTS], const char *claim) {
    size_t failing = counts[VERDICT_FAIL];
    size_t undecided = counts[VERDICT_UNDECIDED];
    if (failing || !undecided)
        buffer_printf(out, "%s %s.\n",
                      failing ? say_count(failing, "function").text : "No function", claim);
    if (undecided)
        buffer_printf(out, "%s %s" UNSURE ".\n",
                      say_count(undecided, failing ? "other function" : "function").text, claim);
}

static void explain_functions(struct buffer *out, const struct comparison *comparison) {
    const struct criteria *criteria = &comparison->criteria;
    bool has_times = comparison->are_whole && comparison->shares.has_time;
    struct buffer claim = {0};
    if (criteria->slower > 0)
        buffer_printf(&claim, "got slower by %g%% of the whole or more", criteria->slower);
    else
        buffer_add_text(&claim, "got slower by more than noise");
    if (criteria->slower >= 0)
        count_functions(out, comparison->by_time, buffer_text(&claim));
    claim.size = 0;
    if (criteria->threshold > 0)
        buffer_printf(&claim, "grew by %g points or more%s", criteria->threshold,
                      has_times ? " in both share and time" : "");
    else if (criteria->threshold >= 0)
        buffer_printf(&claim, "grew by more than noise%s",
                      has_times ? " in both share and time" : "");
    else if (comparison->of_samples && criteria->slower < 0)
        buffer_printf(&claim, "changed in share by more than noise%s",
                      has_times ? "; --slower judges time" : "");
    if (claim.size)
        count_functions(out, comparison->by_share, buffer_text(&claim));
    buffer_free(&claim);
}

static void explain_queue(struct buffer *out, const struct runs *runs) {
    uint64_t before_ns = (uint64_t)fmin(runs_queued_ns(runs, BEFORE), (double)INT64_MAX);
    uint64_t after_ns = (uint64_t)fmin(runs_queued_ns(runs, AFTER), (double)INT64_MAX);
    if (before_ns || after_ns)
        buffer_printf(out,
                      "Waiting for a processor is left out. A run had %s before, and %s after.\n",
                      before_ns ? say_duration(before_ns).text : "none",
                      after_ns ? say_duration(after_ns).text : "none");
}

static void explain_figures(struct buffer *out, const struct comparison *comparison) {
    const struct share_comparison *shares = &comparison->shares;
    double limit = comparison->criteria.slower;
    explain_queue(out, &comparison->runs);
    if (comparison_is_by_time(comparison)) {
        buffer_printf(out, "The whole %s", amount_noun(comparison));
        explain_growth(out, &shares->whole.growth, comparison->of_whole, limit);
        buffer_add_text(out, ".\n");
    }
    if (comparison->judges_elapsed) {
        buffer_add_text(out, "Elapsed time");
        explain_growth(out, &shares->elapsed.growth, comparison->of_elapsed, limit);
        if (comparison->queue_explains_elapsed)
            buffer_add_text(out, ", but by less than the limit without that waiting");
        buffer_add_text(out, ".\n");
    } else if (limit >= 0 && comparison->of_samples && comparison->are_whole &&
               comparison->criteria.is_of_a_part) {
        buffer_add_text(out,
                        "Elapsed time is not judged, since a filter picks a part of each run.\n");
    }
    explain_functions(out, comparison);
}

/* A pass says only that nothing was over the limit, so it tells what that is worth. */
static void say_what_noise_hides(struct buffer *out, const struct comparison *comparison) {
    const struct share_comparison *shares = &comparison->shares;
    const struct growth *whole = &shares->whole.growth;
    if (comparison->criteria.slower <= 0 || whole->means[BEFORE] <= 0)
        return;
    struct estimate estimate = growth_estimate(whole, whole, &shares->design);
    double most = growth_to_percent(
        estimate.difference + estimate_margin(estimate, CHANCE_OF_MORE_HIDDEN), &shares->design);
    if (isfinite(most) && is_over_limit(floor(most), comparison->criteria.slower))
        buffer_printf(out, " Noise could hide up to %+.0f%% in the whole.", most);
}

static void advise_on_noise(struct buffer *out, const struct comparison *comparison) {
    size_t runs = comparison->runs_to_decide;
    if (runs > MOST_RUNS_ADVISED)
        buffer_printf(out, " More than %s runs a side would be needed to decide.",
                      say_number(MOST_RUNS_ADVISED).text);
    else
        buffer_printf(out, " About %s a side would decide.", say_count(runs, "run").text);
}

void comparison_explain(struct buffer *out, const struct comparison *comparison) {
    const struct design *design = &comparison->shares.design;
    bool has_figures = comparison_judges_figures(comparison);
    if (comparison->endings.found)
        explain_endings(out, comparison);
    if (has_figures) {
        if (comparison_is_by_time(comparison) && MIN(design->runs[BEFORE], design->runs[AFTER]) > 1)
            buffer_add_text(out, design->is_paired
                                     ? "Runs of the same name are compared in pairs.\n"
                                     : "The runs are not paired, since their names differ.\n");
        explain_figures(out, comparison);
    }
    buffer_printf(out, "Verdict: %s.", verdict_names[comparison->verdict]);
    if (comparison->verdict == VERDICT_UNDECIDED)
        advise_on_noise(out, comparison);
    else if (comparison->verdict == VERDICT_PASS && has_figures)
        say_what_noise_hides(out, comparison);
    buffer_add_byte(out, '\n');
}
