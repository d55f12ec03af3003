#include "cli/inject_summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "cli/display.h"

enum { MOST_ROWS = 10, NAME_COLUMNS = 40, BITS_IN_ROW = 8, WIDEST_SCALAR = 64 };

static const char *const grouping_names[GROUPINGS] = {"function", "register", "variable", "bit"};

static void add_heading(struct buffer *out, const char *name) {
    buffer_printf(out, "\n%7s", "faults");
    for (size_t outcome = 0; outcome < OUTCOME_MISSED; outcome++)
        buffer_printf(out, "   %-13s", outcome_names[outcome]);
    buffer_printf(out, "  %s\n", name);
}

static void add_row(struct buffer *out, const struct group *group, bool has_intervals) {
    buffer_printf(out, "%7s", say_number(group_faults(group)).text);
    for (enum outcome outcome = 0; outcome < OUTCOME_MISSED; outcome++) {
        struct rate rate = group_rate(group, outcome);
        char cell[32];
        int size = snprintf(cell, sizeof cell, "%3.0f%%", 100 * rate.share);
        if (has_intervals)
            snprintf(cell + size, sizeof cell - (size_t)size, " (%.0f-%.0f)", 100 * rate.low,
                     100 * rate.high);
        buffer_printf(out, "  %-14s", cell);
    }
    buffer_add_text(out, "  ");
    display_name(out, span_of(group->name), NAME_COLUMNS, false);
    buffer_add_byte(out, '\n');
}

static void add_counts(struct group *sum, const struct group *group) {
    for (size_t outcome = 0; outcome < OUTCOMES; outcome++)
        sum->counts[outcome] += group->counts[outcome];
}

static void add_ranking(struct buffer *out, const group_list *groups, bool has_intervals) {
    struct group rest = {0};
    size_t shown = groups->count > MOST_ROWS + 1 ? MOST_ROWS : groups->count;
    for (size_t i = 0; i < groups->count; i++) {
        if (i < shown)
            add_row(out, &groups->items[i], has_intervals);
        else
            add_counts(&rest, &groups->items[i]);
    }
    char name[64];
    snprintf(name, sizeof name, "(%zu others)", groups->count - shown);
    rest.name = name;
    if (shown < groups->count)
        add_row(out, &rest, has_intervals);
}

/* One bit has too few faults for a rate, so a row has a byte, or above 64 bits a lane. */
static void add_bits(struct buffer *out, const group_list *groups, bool has_intervals) {
    for (size_t i = 0; i < groups->count;) {
        unsigned long first = strtoul(groups->items[i].name, NULL, 10);
        unsigned long width = first < WIDEST_SCALAR ? BITS_IN_ROW : WIDEST_SCALAR;
        unsigned long end = (first / width + 1) * width;
        char name[64];
        struct group sum = {.name = name};
        size_t start = i;
        for (; i < groups->count && strtoul(groups->items[i].name, NULL, 10) < end; i++)
            add_counts(&sum, &groups->items[i]);
        snprintf(name, sizeof name, "%lu to %lu", end - width, end - 1);
        add_row(out, i - start > 1 ? &sum : &groups->items[start], has_intervals);
    }
}

static void add_clustering(struct buffer *out, const struct campaign_summary *summary) {
    if (summary->facts->coverage == COVERAGE_PARTIAL)
        buffer_printf(out,
                      "The moments cluster: the %s is too long to step through, and too brief "
                      "for the clock.\n",
                      summary->plan->function ? "function" : "run");
    else
        buffer_printf(out, "The moments cluster: %s of %s fell on one instruction.\n",
                      say_number(summary->tally->most_at_one_address).text,
                      say_count(group_faults(&summary->tally->all), "fault").text);
    buffer_add_text(out, "So the rates are of these faults only, and no interval is given.\n\n");
}

void summary_add_text(struct buffer *out, const struct campaign_summary *summary) {
    const struct tally *tally = summary->tally;
    const struct inject_plan *plan = summary->plan;
    uint64_t faults = group_faults(&tally->all);
    uint64_t missed = tally->all.counts[OUTCOME_MISSED];
    buffer_printf(
        out,
        "%s: site %s, model %s, seed %" PRIu64 ". The golden run took %s; the timeout is %s.\n\n",
        say_count(faults + missed, "run").text, site_names[plan->site], model_names[plan->model],
        plan->seed, say_duration(summary->facts->golden_ns).text,
        say_duration(summary->facts->timeout_ns).text);
    if (summary->is_clustered)
        add_clustering(out, summary);
    buffer_printf(out, "%-7s %9s %7s%s\n", "outcome", "runs", "rate",
                  summary->is_clustered ? "" : "  95% interval");
    for (enum outcome outcome = 0; faults && outcome < OUTCOME_MISSED; outcome++) {
        struct rate rate = group_rate(&tally->all, outcome);
        buffer_printf(out, "%-7s %9s %6.1f%%", outcome_names[outcome],
                      say_number(tally->all.counts[outcome]).text, 100 * rate.share);
        if (!summary->is_clustered)
            buffer_printf(out, "  %.1f%% to %.1f%%", 100 * rate.low, 100 * rate.high);
        buffer_add_byte(out, '\n');
    }
    if (missed)
        buffer_printf(out, "%-7s %9s          left out of the rates\n",
                      outcome_names[OUTCOME_MISSED], say_number(missed).text);
    for (size_t grouping = 0; grouping < GROUPINGS; grouping++) {
        if (!tally->groups[grouping].count)
            continue;
        add_heading(out, grouping_names[grouping]);
        (grouping == BY_BIT ? add_bits : add_ranking)(out, &tally->groups[grouping],
                                                      !summary->is_clustered);
    }
}

static void add_json_rates(struct json *json, const struct group *group, bool has_intervals) {
    json_number(json, "faults", group_faults(group));
    json_open_object(json, "outcomes");
    for (enum outcome outcome = 0; outcome < OUTCOME_MISSED; outcome++) {
        struct rate rate = group_rate(group, outcome);
        json_open_object(json, outcome_names[outcome]);
        json_number(json, "count", group->counts[outcome]);
        if (group_faults(group))
            buffer_printf(json_raw(json, "rate"), "%.6f", rate.share);
        if (group_faults(group) && has_intervals) {
            buffer_printf(json_raw(json, "low"), "%.6f", rate.low);
            buffer_printf(json_raw(json, "high"), "%.6f", rate.high);
        }
        json_close_object(json);
    }
    json_close_object(json);
}

void summary_add_json(struct buffer *out, const struct campaign_summary *summary) {
    const struct tally *tally = summary->tally;
    static const char *const lists[GROUPINGS] = {"functions", "registers", "variables", "bits"};
    const struct inject_plan *plan = summary->plan;
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_number(&json, "runs", group_faults(&tally->all) + tally->all.counts[OUTCOME_MISSED]);
    json_number(&json, "missed", tally->all.counts[OUTCOME_MISSED]);
    json_text(&json, "site", site_names[plan->site]);
    json_text(&json, "model", model_names[plan->model]);
    json_number(&json, "seed", plan->seed);
    json_number(&json, "golden_ns", summary->facts->golden_ns);
    json_number(&json, "timeout_ns", summary->facts->timeout_ns);
    json_bool(&json, "interrupted", summary->was_interrupted);
    json_bool(&json, "clustered", summary->is_clustered);
    add_json_rates(&json, &tally->all, !summary->is_clustered);
    for (size_t grouping = 0; grouping < GROUPINGS; grouping++) {
        json_open_list(&json, lists[grouping]);
        VECTOR_EACH (group, &tally->groups[grouping]) {
            json_break_line(&json);
            json_open_object(&json, NULL);
            if (grouping == BY_BIT)
                buffer_add_text(json_raw(&json, "bit"), group->name);
            else
                json_text(&json, grouping_names[grouping], group->name);
            add_json_rates(&json, group, !summary->is_clustered);
            json_close_object(&json);
        }
        json_close_list(&json);
    }
    json_end(&json);
}
