/* The functions that changed most, by the figures that the verdict is of. */
#include <math.h>

#include "cli/diff.h"
#include "cli/display.h"

enum { USUAL_ROWS = 15 };

/* A change of less than this, in percent of the whole, would be printed as 0. */
#define LEAST_SHOWN 0.05

struct table {
    const struct diff *diff;
    bool of_times; /* it has times and their changes; if not, shares, and perhaps total times */
    bool is_by_time;
};

struct phrase diff_say_amount(const struct diff *diff, double amount) {
    uint64_t whole = (uint64_t)fmin(round(amount), 1e19);
    return whole && diff->comparison.shares.has_time ? say_duration(whole) : say_number(whole);
}

static double size_of(const struct change *change, bool by_time) {
    return fabs(by_time ? change->growth.percent : change->points);
}

/* A function that is slower itself comes before its callers. */
static int most_slowed_first(const void *left, const void *right) {
    const struct share_change *a = RANKED(struct share_change, left);
    const struct share_change *b = RANKED(struct share_change, right);
    double a_size = size_of(&a->self, true) + size_of(&a->total, true) / 10;
    double b_size = size_of(&b->self, true) + size_of(&b->total, true) / 10;
    int order = COMPARE(share_change_verdict(b), share_change_verdict(a));
    order = order ? order : COMPARE(b_size, a_size);
    return order ? order : share_change_compare_names(a, b);
}

static void add_share_columns(struct buffer *out, const struct change *change,
                              const struct change *whole) {
    buffer_printf(out, "%7s %7s %+7.1f%s  ",
                  say_share(change->weights[BEFORE], whole->weights[BEFORE]).text,
                  say_share(change->weights[AFTER], whole->weights[AFTER]).text, change->points,
                  change->is_real ? "*" : " ");
}

static void add_time_columns(struct buffer *out, const struct table *table,
                             const struct change *change) {
    buffer_printf(out, "%10s %10s", diff_say_amount(table->diff, change->growth.means[BEFORE]).text,
                  diff_say_amount(table->diff, change->growth.means[AFTER]).text);
    if (table->of_times && table->diff->comparison.shares.whole.growth.means[BEFORE] > 0)
        buffer_printf(out, " %+6.1f%%", change->growth.percent);
    else if (table->of_times)
        buffer_printf(out, " %7s", "new");
    buffer_printf(out, "%s  ", table->is_by_time && change->growth_is_real ? "*" : " ");
}

static void add_heading(struct buffer *out, const struct table *table) {
    bool has_time = table->diff->comparison.shares.has_time;
    const char *noun = has_time ? "time" : "amount";
    if (table->of_times)
        buffer_printf(out,
                      "\n    Self %-27sTotal %s\n"
                      "    before      after  change       before      after  change   Function\n",
                      noun, noun);
    else
        buffer_printf(out,
                      "\n   Self share                Total share%s\n"
                      " before   after  change    before   after  change   %sFunction\n",
                      has_time ? "                   Total time" : "",
                      has_time ? "    before      after   " : "");
}

static void add_row(struct buffer *out, const struct table *table,
                    const struct share_change *change) {
    const struct diff *diff = table->diff;
    const struct share_comparison *shares = &diff->comparison.shares;
    size_t start = out->size;
    if (table->of_times) {
        add_time_columns(out, table, &change->self);
    } else {
        add_share_columns(out, &change->self, &shares->whole);
        add_share_columns(out, &change->total, &shares->whole);
    }
    if (table->of_times || shares->has_time)
        add_time_columns(out, table, &change->total);
    size_t width = display_width(diff->output->fd);
    function_add_label(out, change->function, NAME_WHOLE,
                       diff->session->options.full_names ? SIZE_MAX
                                                         : width - MIN(width, out->size - start));
    buffer_add_byte(out, '\n');
}

static void add_table(struct buffer *out, const struct table *table, const struct ranking *rows) {
    const struct comparison *comparison = &table->diff->comparison;
    size_t start = out->size;
    for (size_t i = 0; i < diff_rows(table->diff, USUAL_ROWS); i++) {
        const struct share_change *change = rows->items[i];
        double size =
            size_of(&change->self, table->is_by_time) + size_of(&change->total, table->is_by_time);
        if (size < LEAST_SHOWN && !share_change_verdict(change))
            continue;
        if (out->size == start)
            add_heading(out, table);
        add_row(out, table, change);
    }
    if (out->size == start || !(table->of_times || comparison->of_samples))
        return;
    buffer_add_text(out, table->of_times ? "Changes are in percent of the whole before."
                                         : "Changes are in points.");
    buffer_add_text(out, comparison->of_samples || comparison->runs.sides[BEFORE].count > 1
                             ? " One marked * is real; noise could explain the others.\n"
                             : "\n");
}

void diff_print_table(struct buffer *out, const struct diff *diff) {
    const struct comparison *comparison = &diff->comparison;
    const struct criteria *criteria = &comparison->criteria;
    const struct ranking *ranked = &comparison->shares.ranked;
    bool is_by_time = comparison_is_by_time(comparison);
    struct ranking by_growth = {0};
    for (size_t i = 0; is_by_time && i < ranked->count; i++)
        VECTOR_PUSH(&by_growth, ranked->items[i]);
    VECTOR_SORT(&by_growth, most_slowed_first);
    const struct ranking *rows =
        by_growth.items && by_growth.count == ranked->count ? &by_growth : ranked;
    if (criteria->slower < 0 || criteria->threshold >= 0)
        add_table(out, &(struct table){diff, false, is_by_time}, rows);
    if (criteria->slower >= 0)
        add_table(out, &(struct table){diff, true, true}, rows);
    VECTOR_FREE(&by_growth);
}
