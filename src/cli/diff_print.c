#include <inttypes.h>
#include <math.h>

#include "base/cursor.h"
#include "cli/diff.h"
#include "cli/display.h"
#include "model/json.h"

enum { USUAL_ROWS = 15, NAME_COLUMN = 54 };

static const char *const side_names[SIDES] = {"before", "after"};

static size_t rows_to_list(const struct diff *diff, size_t usual) {
    uint64_t top = diff->session->options.top;
    return (size_t)MIN(diff->shares.ranked.count, top == UNKNOWN ? usual : top ? top : SIZE_MAX);
}

/* "step 0x8004 main: add r0, r1 (r0=0x2)" */
static void describe_event(struct buffer *out, const struct compared_event *event) {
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

static void add_bit_numbers(struct buffer *out, uint64_t bits, const char *separator) {
    for (; bits; bits &= bits - 1)
        buffer_printf(out, "%d%s", __builtin_ctzll(bits), bits & (bits - 1) ? separator : "");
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
        buffer_printf(&line, "; xor 0x%" PRIx64 ", bit%s ", bits, bits & (bits - 1) ? "s" : "");
        add_bit_numbers(&line, bits, " ");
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
        describe_event(&line, &divergence->events[side]);
        buffer_printf(out, "  %-8s", side_names[side]);
        text_add_printable(out, buffer_span(&line));
        buffer_add_byte(out, '\n');
        buffer_free(&line);
    }
    VECTOR_EACH (difference, &divergence->registers)
        print_register(out, difference);
}

static void add_change_columns(struct buffer *out, const struct diff *diff,
                               const uint64_t counts[SIDES], double points, bool is_real) {
    buffer_printf(
        out, "%7s %7s %+7.1f%s  ", say_share(counts[BEFORE], diff->shares.totals[BEFORE]).text,
        say_share(counts[AFTER], diff->shares.totals[AFTER]).text, points, is_real ? "*" : " ");
}

static void print_changes(struct buffer *out, const struct diff *diff) {
    size_t width = display_width(diff->session->output.fd);
    bool started = false;
    for (size_t i = 0; i < rows_to_list(diff, USUAL_ROWS); i++) {
        const struct share_change *change = diff->shares.ranked.items[i];
        if (fabs(change->self_points) + fabs(change->total_points) < 0.05 &&
            !diff_change_fails(diff, change))
            continue;
        if (!started)
            buffer_add_text(out, "\n   Self share               Total share\n"
                                 " before   after  change    before   after  change   Function\n");
        started = true;
        add_change_columns(out, diff, change->self, change->self_points, change->self_is_real);
        add_change_columns(out, diff, change->total, change->total_points, change->total_is_real);
        display_name(out, pool_span(change->name), width - NAME_COLUMN,
                     diff->session->options.full_names);
        buffer_add_byte(out, '\n');
    }
    if (started && diff->of_samples)
        buffer_add_text(out, "Changes are in points. One marked * is real; sampling noise could "
                             "explain the others.\n");
}

static void print_side(struct buffer *out, const struct diff *diff, size_t side) {
    const struct summary *summary = &diff->summaries[side];
    buffer_printf(out, "%-8s", side_names[side]);
    text_add_printable(out, span_of(input_name(diff->session->options.operands.items[side])));
    buffer_printf(out, ": %s",
                  diff->of_samples ? say_count(summary->counts[TRACEMILL_SAMPLE], "sample").text
                                   : say_count(diff->sequences[side].events, "event").text);
    if (summary->findings.missing)
        buffer_printf(out, ", %s missing", say_number(summary->findings.missing).text);
    if (diff->endings[side] || !diff->of_samples) {
        buffer_add_text(out, diff->endings[side] ? ", ended with " : ", its end is not recorded");
        text_add_printable(out, span_of(diff->endings[side]));
    }
    buffer_add_byte(out, '\n');
}

void diff_print_text(struct diff *diff) {
    struct buffer *out = &diff->session->output.pending;
    uint64_t threshold = diff->session->options.threshold;
    print_side(out, diff, BEFORE);
    print_side(out, diff, AFTER);
    if (diff->divergence.found)
        print_divergence(out, &diff->divergence);
    else if (!diff->of_samples)
        buffer_printf(out, "\nThe runs have the same events%s.\n",
                      diff->endings_differ ? ", but ended differently" : "");
    print_changes(out, diff);
    struct phrase functions = say_count(diff->failing_changes, "function");
    if (threshold != UNKNOWN)
        buffer_printf(out, "\n%s grew by %g points or more.\n",
                      diff->failing_changes ? functions.text : "No function",
                      (double)threshold / 1e9);
    else if (diff->of_samples)
        buffer_printf(out, "\n%s changed by more than noise.\n",
                      diff->failing_changes ? functions.text : "No function");
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void add_json_span(struct buffer *out, const char *key, struct span text) {
    text_add_json_member(out, key, text.size ? text.data : NULL);
}

static void add_json_divergence(struct buffer *out, const struct divergence *divergence) {
    buffer_printf(out, ",\n\"divergence\":{\"cause\":\"%s\",\"index\":%" PRIu64, divergence->cause,
                  divergence->index);
    add_json_span(out, "thread", divergence->thread);
    for (size_t side = 0; side < SIDES; side++) {
        const struct compared_event *event = &divergence->events[side];
        if (!event->present)
            continue;
        struct buffer line = {0};
        describe_event(&line, event);
        buffer_printf(out, ",\"%s\":{\"type\":\"%s\"", side_names[side],
                      event_type_name(event->type));
        json_add_address(out, "address", event->address);
        add_json_span(out, "function", event->function);
        text_add_json_member(out, "description", buffer_text(&line));
        buffer_add_byte(out, '}');
        buffer_free(&line);
    }
    buffer_add_text(out, ",\"registers\":[");
    VECTOR_EACH (difference, &divergence->registers) {
        json_separate(out);
        size_t start = out->size;
        add_json_span(out, "name", difference->name);
        add_json_span(out, "before", difference->values[BEFORE]);
        add_json_span(out, "after", difference->values[AFTER]);
        uint64_t bits = 0;
        if (register_difference_bits(difference, &bits)) {
            json_add_address(out, "xor", bits);
            buffer_add_text(out, ",\"bits\":[");
            add_bit_numbers(out, bits, ",");
            buffer_add_byte(out, ']');
        }
        json_wrap(out, start);
    }
    buffer_add_text(out, "]}");
}

static void add_json_change(struct buffer *out, const char *key, const uint64_t counts[SIDES],
                            double points, bool is_real) {
    buffer_printf(
        out, ",\"%s\":{\"before\":%" PRIu64 ",\"after\":%" PRIu64 ",\"points\":%.4f,\"real\":%s}",
        key, counts[BEFORE], counts[AFTER], points, truth(is_real));
}

void diff_print_json(struct diff *diff) {
    struct buffer *out = &diff->session->output.pending;
    buffer_printf(out, "{\"different\":%s", truth(diff->different));
    for (size_t side = 0; side < SIDES; side++) {
        buffer_printf(out, ",\n\"%s\":{\"unit\":\"%s\",\"total\":%" PRIu64, side_names[side],
                      measure_unit(diff->profiles[side].measure), diff->profiles[side].total);
        summary_add_json(out, &diff->summaries[side]);
        text_add_json_member(out, NOTE_ENDED, diff->endings[side]);
        buffer_add_byte(out, '}');
    }
    if (diff->divergence.found)
        add_json_divergence(out, &diff->divergence);
    buffer_add_text(out, ",\n\"functions\":[");
    for (size_t i = 0; i < rows_to_list(diff, SIZE_MAX); i++) {
        const struct share_change *change = diff->shares.ranked.items[i];
        buffer_printf(out, "%s\n{\"function\":", i ? "," : "");
        text_add_json(out, pool_span(change->name));
        add_json_change(out, "self", change->self, change->self_points, change->self_is_real);
        add_json_change(out, "total", change->total, change->total_points, change->total_is_real);
        buffer_printf(out, ",\"fails\":%s}", truth(diff_change_fails(diff, change)));
    }
    buffer_add_text(out, "]}\n");
}
