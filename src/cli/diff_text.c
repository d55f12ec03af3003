#include <inttypes.h>
#include <math.h>

#include "base/cursor.h"
#include "base/text.h"
#include "cli/diff.h"
#include "cli/display.h"

enum { USUAL_ROWS = 15, SHARE_COLUMNS = 52, TIME_COLUMNS = 25 };

void diff_describe_event(struct buffer *out, const struct compared_event *event) {
    if (!event->present) {
        buffer_add_text(out, "nothing: the thread has no more events");
        return;
    }
    bool is_step = event->type == TRACEMILL_STEP;
    buffer_add_text(out, event_type_name(event->type));
    if (is_step || !event->function.size)
        buffer_printf(out, " 0x%" PRIx64, event->address);
    if (event->function.size)
        buffer_printf(out, " %.*s", SPAN_FORMAT(event->function));
    if (event->text.size)
        buffer_printf(out, "%s %.*s", is_step ? ":" : " =", SPAN_FORMAT(event->text));
    struct cursor values = cursor_over(event->values);
    for (size_t i = 0; values.rest.size; i++) {
        buffer_add_text(out, !i ? " (" : !is_step ? ", " : i % 2 ? "=" : " ");
        buffer_add_span(out, cursor_sized(&values));
    }
    if (event->values.size)
        buffer_add_byte(out, ')');
}

static void print_register(struct buffer *out, const struct register_difference *difference) {
    struct buffer line = {0};
    buffer_printf(&line, "  %.*s:", SPAN_FORMAT(difference->name));
    for (size_t side = 0; side < SIDES; side++) {
        struct span value =
            difference->values[side].size ? difference->values[side] : span_of("unchanged");
        buffer_printf(&line, "%s %.*s %s", side ? "," : "", SPAN_FORMAT(value), side_names[side]);
    }
    uint64_t bits = 0;
    if (register_difference_bits(difference, &bits) && bits) {
        buffer_printf(&line, "; xor 0x%" PRIx64 ", bit%s", bits, bits & (bits - 1) ? "s" : "");
        for (; bits; bits &= bits - 1)
            buffer_printf(&line, " %d", __builtin_ctzll(bits));
    }
    text_add_printable(out, buffer_span(&line));
    buffer_add_byte(out, '\n');
    buffer_free(&line);
}

static void print_divergence(struct buffer *out, const struct divergence *divergence) {
    buffer_printf(out, "\nThe runs part at event %s%s", say_number(divergence->index).text,
                  divergence->thread.size ? " of " : "");
    text_add_printable(out, divergence->thread);
    buffer_add_text(out, ":\n");
    for (size_t side = 0; side < SIDES; side++) {
        struct buffer line = {0};
        diff_describe_event(&line, &divergence->events[side]);
        buffer_printf(out, "  %-8s", side_names[side]);
        text_add_printable(out, buffer_span(&line));
        buffer_add_byte(out, '\n');
        buffer_free(&line);
    }
    VECTOR_EACH (difference, &divergence->registers)
        print_register(out, difference);
}

static void add_share_columns(struct buffer *out, const struct change *change,
                              const struct change *whole) {
    buffer_printf(out, "%7s %7s %+7.1f%s  ",
                  say_share(change->weights[BEFORE], whole->weights[BEFORE]).text,
                  say_share(change->weights[AFTER], whole->weights[AFTER]).text, change->points,
                  change->is_real ? "*" : " ");
}

static struct phrase say_time(double ns) {
    return ns > 0 ? say_duration((uint64_t)fmin(ns, 1e19)) : (struct phrase){"0"};
}

static double size_of(const struct change *change, bool by_time) {
    return fabs(by_time ? change->growth : change->points);
}

/* A function that is slower itself comes before its callers. */
static int most_slowed_first(const void *left, const void *right) {
    const struct share_change *a = RANKED(struct share_change, left);
    const struct share_change *b = RANKED(struct share_change, right);
    double a_size = size_of(&a->self, true) + size_of(&a->total, true) / 10;
    double b_size = size_of(&b->self, true) + size_of(&b->total, true) / 10;
    return a->fails != b->fails      ? COMPARE(b->fails, a->fails)
           : COMPARE(a_size, b_size) ? COMPARE(b_size, a_size)
                                     : share_change_compare_names(a, b);
}

static void print_changes(struct buffer *out, const struct diff *diff) {
    const struct share_comparison *shares = &diff->comparison.shares;
    bool by_time = comparison_is_by_time(&diff->comparison);
    struct ranking by_growth = {0};
    for (size_t i = 0; by_time && i < shares->ranked.count; i++)
        VECTOR_PUSH(&by_growth, shares->ranked.items[i]);
    VECTOR_SORT(&by_growth, most_slowed_first);
    const struct ranking *rows =
        by_growth.items && by_growth.count == shares->ranked.count ? &by_growth : &shares->ranked;
    size_t room = display_width(diff->output->fd) - SHARE_COLUMNS;
    size_t start = out->size;
    for (size_t i = 0; i < diff_rows(diff, USUAL_ROWS); i++) {
        const struct share_change *change = rows->items[i];
        if (size_of(&change->self, by_time) + size_of(&change->total, by_time) < 0.05 &&
            !change->fails)
            continue;
        if (out->size == start)
            buffer_printf(out,
                          "\n   Self share                Total share%s\n"
                          " before   after  change    before   after  change   %sFunction\n",
                          shares->has_time ? "                   Total time" : "",
                          shares->has_time ? "    before      after   " : "");
        add_share_columns(out, &change->self, &shares->whole);
        add_share_columns(out, &change->total, &shares->whole);
        if (shares->has_time)
            buffer_printf(out, "%10s %10s%s  ", say_time(change->total.means[BEFORE]).text,
                          say_time(change->total.means[AFTER]).text,
                          by_time && change->total.growth_is_real ? "*" : " ");
        function_add_label(out, change->function, NAME_WHOLE,
                           diff->session->options.full_names
                               ? SIZE_MAX
                               : room - MIN(room, (size_t)shares->has_time * TIME_COLUMNS));
        buffer_add_byte(out, '\n');
    }
    if (out->size > start && diff->comparison.of_samples)
        buffer_add_text(
            out, "Changes are in points. One marked * is real; noise could explain the others.\n");
    VECTOR_FREE(&by_growth);
}

static void print_side(struct buffer *out, const struct diff *diff, size_t side) {
    const struct comparison *comparison = &diff->comparison;
    const struct counts *counts = &comparison->runs.counts[side];
    const struct run *first = &comparison->runs.sides[side].items[0];
    size_t runs = comparison->runs.sides[side].count;
    buffer_printf(out, "%-8s", side_names[side]);
    text_add_printable(out, span_of(comparison->names[side]));
    buffer_printf(
        out, ": %s%s%s", runs > 1 ? say_count(runs, "run").text : "", runs > 1 ? ", " : "",
        comparison->of_samples ? say_count(counts->events[TRACEMILL_SAMPLE], "sample").text
                               : say_count(first->ordered_events, "event").text);
    if (runs > 1 && !comparison->of_samples)
        buffer_add_text(out, " in the first");
    if (counts->findings.missing)
        buffer_printf(out, ", %s missing", say_number(counts->findings.missing).text);
    if (comparison->shares.has_time)
        buffer_printf(out, ", %s%s%s", say_time(comparison->shares.whole.means[side]).text,
                      first->threads > 1 ? " in all threads" : "", runs > 1 ? " a run" : "");
    if ((first->ending && runs == 1) || !comparison->of_samples) {
        buffer_add_text(out, first->ending ? ", ended with " : ", its end is not recorded");
        text_add_printable(out, span_of(first->ending));
    }
    buffer_add_byte(out, '\n');
}

static struct phrase say_functions(size_t count) {
    return count ? say_count(count, "function") : (struct phrase){"No function"};
}

static void print_verdict(struct buffer *out, const struct comparison *comparison) {
    const struct criteria *criteria = &comparison->criteria;
    bool tells_time = comparison_is_by_time(comparison);
    if (tells_time || criteria->threshold >= 0 || comparison->of_samples)
        buffer_add_byte(out, '\n');
    if (tells_time)
        buffer_printf(out, "The whole time changed by %+.1f%%%s.\n",
                      comparison->shares.whole.growth,
                      comparison->is_slower_in_all ? ", which is too much" : "");
    if (criteria->slower >= 0)
        buffer_printf(out, "%s got slower by %g%% of it or more.\n",
                      say_functions(comparison->slower).text, criteria->slower);
    if (criteria->threshold >= 0)
        buffer_printf(out, "%s grew by %g points or more.\n",
                      say_functions(comparison->changed).text, criteria->threshold);
    else if (comparison->of_samples && criteria->slower < 0)
        buffer_printf(out, "%s changed in share by more than noise%s.\n",
                      say_functions(comparison->changed).text,
                      tells_time ? "; --slower judges time" : "");
}

void diff_print_text(const struct diff *diff) {
    const struct comparison *comparison = &diff->comparison;
    struct buffer *out = &diff->output->pending;
    print_side(out, diff, BEFORE);
    print_side(out, diff, AFTER);
    if (comparison->divergence.found)
        print_divergence(out, &comparison->divergence);
    else if (!comparison->of_samples)
        buffer_printf(out, "\nThe runs have the same events%s%s.\n",
                      comparison->has_cut_run ? " as far as both go" : "",
                      comparison->endings_differ ? ", but ended differently" : "");
    print_changes(out, diff);
    print_verdict(out, comparison);
}
