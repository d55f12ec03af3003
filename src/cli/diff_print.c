#include <inttypes.h>
#include <math.h>

#include "base/cursor.h"
#include "base/text.h"
#include "cli/diff.h"
#include "cli/display.h"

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
        display_name(out, pool_span(change->key.label), width - NAME_COLUMN,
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
                  diff->of_samples ? say_count(summary->all.events[TRACEMILL_SAMPLE], "sample").text
                                   : say_count(diff->sequences[side].events, "event").text);
    if (summary->all.findings.missing)
        buffer_printf(out, ", %s missing", say_number(summary->all.findings.missing).text);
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

static void add_json_span(struct json *json, const char *key, struct span text) {
    if (text.size)
        json_span(json, key, text);
}

static void add_json_register(struct json *json, const struct register_difference *difference) {
    uint64_t bits = 0;
    json_open_object(json, NULL);
    add_json_span(json, "name", difference->name);
    for (size_t side = 0; side < SIDES; side++)
        add_json_span(json, side_names[side], difference->values[side]);
    if (register_difference_bits(difference, &bits)) {
        json_address(json, "xor", bits);
        json_open_list(json, "bits");
        for (; bits; bits &= bits - 1)
            json_signed(json, NULL, __builtin_ctzll(bits));
        json_close_list(json);
    }
    json_close_object(json);
}

static void add_json_divergence(struct json *json, const struct divergence *divergence) {
    json_break_line(json);
    json_open_object(json, "divergence");
    json_text(json, "cause", divergence->cause);
    json_number(json, "index", divergence->index);
    add_json_span(json, "thread", divergence->thread);
    for (size_t side = 0; side < SIDES; side++) {
        const struct compared_event *event = &divergence->events[side];
        if (!event->present)
            continue;
        struct buffer line = {0};
        describe_event(&line, event);
        json_open_object(json, side_names[side]);
        json_text(json, "type", event_type_name(event->type));
        json_address(json, "address", event->address);
        add_json_span(json, "function", event->function);
        json_text(json, "description", buffer_text(&line));
        json_close_object(json);
        buffer_free(&line);
    }
    json_open_list(json, "registers");
    VECTOR_EACH (difference, &divergence->registers)
        add_json_register(json, difference);
    json_close_list(json);
    json_close_object(json);
}

static void add_json_change(struct json *json, const char *key, const uint64_t counts[SIDES],
                            double points, bool is_real) {
    json_open_object(json, key);
    for (size_t side = 0; side < SIDES; side++)
        json_number(json, side_names[side], counts[side]);
    buffer_printf(json_raw(json, "points"), "%.4f", points);
    json_bool(json, "real", is_real);
    json_close_object(json);
}

void diff_print_json(struct diff *diff) {
    struct json json = json_start(&diff->session->output.pending);
    json_open_object(&json, NULL);
    json_bool(&json, "different", diff->different);
    for (size_t side = 0; side < SIDES; side++) {
        json_break_line(&json);
        json_open_object(&json, side_names[side]);
        json_weights(&json, &diff->profiles[side]);
        json_counts(&json, &diff->summaries[side].all);
        json_text(&json, NOTE_ENDED, diff->endings[side]);
        json_close_object(&json);
    }
    if (diff->divergence.found)
        add_json_divergence(&json, &diff->divergence);
    json_break_line(&json);
    json_open_list(&json, "functions");
    for (size_t i = 0; i < rows_to_list(diff, SIZE_MAX); i++) {
        const struct share_change *change = diff->shares.ranked.items[i];
        json_break_line(&json);
        json_open_object(&json, NULL);
        json_text(&json, "function", change->key.name);
        json_text(&json, "label", change->key.label != change->key.name ? change->key.label : NULL);
        add_json_change(&json, "self", change->self, change->self_points, change->self_is_real);
        add_json_change(&json, "total", change->total, change->total_points, change->total_is_real);
        json_bool(&json, "fails", diff_change_fails(diff, change));
        json_close_object(&json);
    }
    json_close_list(&json);
    json_end(&json);
}
