#include "cli/diff.h"

static void add_span(struct json *json, const char *key, struct span text) {
    if (text.size)
        json_span(json, key, text);
}

static void add_register(struct json *json, const struct register_difference *difference) {
    uint64_t bits = 0;
    json_open_object(json, NULL);
    add_span(json, "name", difference->name);
    for (size_t side = 0; side < SIDES; side++)
        add_span(json, side_names[side], difference->values[side]);
    if (register_difference_bits(difference, &bits)) {
        json_address(json, "xor", bits);
        json_open_list(json, "bits");
        for (; bits; bits &= bits - 1)
            json_signed(json, NULL, __builtin_ctzll(bits));
        json_close_list(json);
    }
    json_close_object(json);
}

static void add_divergence(struct json *json, const struct divergence *divergence) {
    json_break_line(json);
    json_open_object(json, "divergence");
    json_text(json, "cause", divergence->cause);
    json_number(json, "index", divergence->index);
    add_span(json, "thread", divergence->thread);
    for (size_t side = 0; side < SIDES; side++) {
        const struct compared_event *event = &divergence->events[side];
        if (!event->present)
            continue;
        struct buffer line = {0};
        diff_describe_event(&line, event);
        json_open_object(json, side_names[side]);
        json_text(json, "type", event_type_name(event->type));
        json_address(json, "address", event->address);
        add_span(json, "function", event->function);
        json_text(json, "description", buffer_text(&line));
        json_close_object(json);
        buffer_free(&line);
    }
    json_open_list(json, "registers");
    VECTOR_EACH (difference, &divergence->registers)
        add_register(json, difference);
    json_close_list(json);
    json_close_object(json);
}

static void add_change(struct json *json, const char *key, const struct change *change,
                       bool has_time) {
    json_open_object(json, key);
    for (size_t side = 0; side < SIDES; side++)
        json_number(json, side_names[side], change->weights[side]);
    buffer_printf(json_raw(json, "points"), "%.4f", change->points);
    json_bool(json, "real", change->is_real);
    for (size_t side = 0; has_time && side < SIDES; side++)
        buffer_printf(json_raw(json, side ? "after_ns" : "before_ns"), "%.0f",
                      change->growth.means[side]);
    if (has_time)
        json_bool(json, "time_real", change->growth_is_real);
    json_close_object(json);
}

static void add_endings(struct json *json, const run_list *runs) {
    struct pool tallies = endings_tally(runs);
    json_open_list(json, "endings");
    for (size_t id = 1; id <= pool_count(&tallies); id++) {
        const struct ending_tally *tally = pool_at(&tallies, id);
        json_open_object(json, NULL);
        json_text(json, NOTE_ENDED, tally->ending);
        json_number(json, "runs", tally->runs);
        json_close_object(json);
    }
    json_close_list(json);
    pool_free(&tallies);
}

static void add_side(struct json *json, const struct diff *diff, enum side side) {
    const struct comparison *comparison = &diff->comparison;
    const run_list *runs = &comparison->runs.sides[side];
    uint64_t total = 0;
    VECTOR_EACH (run, runs)
        total = saturating_add(total, run->part.total);
    json_break_line(json);
    json_open_object(json, side_names[side]);
    json_weights(json, &comparison_typical_run(comparison, side)->part, total);
    json_counts(json, &comparison->runs.counts[side]);
    json_number(json, "runs", runs->count);
    if (comparison->shares.has_time)
        buffer_printf(json_raw(json, "time_ns"), "%.0f",
                      comparison->shares.whole.growth.means[side]);
    if (runs_queued_ns(&comparison->runs, side) > 0)
        buffer_printf(json_raw(json, "queued_ns"), "%.0f", runs_queued_ns(&comparison->runs, side));
    if (comparison->judges_elapsed)
        buffer_printf(json_raw(json, "elapsed_ns"), "%.0f",
                      comparison->shares.elapsed.growth.means[side]);
    json_text(json, NOTE_ENDED, runs->items[0].ending);
    add_endings(json, runs);
    json_close_object(json);
}

void diff_print_json(const struct diff *diff) {
    const struct comparison *comparison = &diff->comparison;
    struct json json = json_start(&diff->output->pending);
    json_open_object(&json, NULL);
    json_text(&json, "verdict", verdict_names[comparison->verdict]);
    json_bool(&json, "different", comparison->verdict == VERDICT_FAIL);
    if (comparison->criteria.slower >= 0)
        json_bool(&json, "slower", comparison_is_slower(comparison));
    if (comparison->verdict == VERDICT_UNDECIDED)
        json_number(&json, "runs_to_decide", comparison->runs_to_decide);
    json_bool(&json, "paired", runs_design(&comparison->runs).is_paired);
    json_bool(&json, "ended_differently", comparison->endings.found);
    add_side(&json, diff, BEFORE);
    add_side(&json, diff, AFTER);
    if (comparison->divergence.found)
        add_divergence(&json, &comparison->divergence);
    json_break_line(&json);
    json_open_list(&json, "functions");
    for (size_t i = 0; i < diff_rows(diff, SIZE_MAX); i++) {
        const struct share_change *change = comparison->shares.ranked.items[i];
        json_break_line(&json);
        json_open_object(&json, NULL);
        json_function(&json, change->function);
        add_change(&json, "self", &change->self, comparison->shares.has_time);
        add_change(&json, "total", &change->total, comparison->shares.has_time);
        json_bool(&json, "fails", share_change_verdict(change) == VERDICT_FAIL);
        if (comparison_judges_figures(comparison))
            json_text(&json, "verdict", verdict_names[share_change_verdict(change)]);
        json_close_object(&json);
    }
    json_close_list(&json);
    json_end(&json);
}
