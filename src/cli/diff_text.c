#include <inttypes.h>

#include "base/cursor.h"
#include "base/text.h"
#include "cli/diff.h"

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
    const struct share_comparison *shares = &comparison->shares;
    bool has_amount = shares->has_time || (shares->changes && comparison->criteria.slower >= 0);
    if (has_amount)
        buffer_printf(out, ", %s%s%s", diff_say_amount(diff, shares->whole.growth.means[side]).text,
                      first->part.is_cpu_time ? " on a processor"
                      : first->threads > 1    ? " in all threads"
                                              : "",
                      runs > 1 ? " a run" : "");
    if (comparison->judges_elapsed)
        buffer_printf(out, ", %s elapsed",
                      diff_say_amount(diff, shares->elapsed.growth.means[side]).text);
    bool has_ending = !comparison->of_samples || comparison->endings.found;
    VECTOR_EACH (run, &comparison->runs.sides[side])
        has_ending |= run->ending != NULL;
    if (has_ending) {
        buffer_add_text(out, ", ");
        endings_describe(out, &comparison->runs.sides[side]);
    }
    buffer_add_byte(out, '\n');
}

void diff_print_text(const struct diff *diff) {
    const struct comparison *comparison = &diff->comparison;
    struct buffer *out = &diff->output->pending;
    print_side(out, diff, BEFORE);
    print_side(out, diff, AFTER);
    if (comparison->divergence.found)
        print_divergence(out, &comparison->divergence);
    else if (!comparison->of_samples)
        buffer_printf(out, "\nThe runs have the same events%s.\n",
                      comparison->has_cut_run ? " as far as both go" : "");
    diff_print_table(out, diff);
    buffer_add_byte(out, '\n');
    comparison_explain(out, comparison);
}
