/* Folded stacks, for flame graphs: "outer;inner count", sorted. */
#include "base/text.h"
#include "base/text_sort.h"
#include "exporters/formats.h"
#include "exporters/totals.h"
#include "model/label.h"

/* Stacks are kept as their text alone, since a long tail has millions of them. */
struct folded {
    struct totals totals;
    struct pool lines;
    struct cache numbers; /* for each stack, that of its line */
    struct cache labels;  /* for each name of a function or a module */
    struct pool label_texts;
    VECTOR(const struct frame *) path;
    struct buffer line, label, scratch;
};

struct labels {
    const char *as_function, *as_module;
};

static void add_label(struct folded *folded, const struct tables *tables,
                      const struct frame *frame) {
    const char *name = frame->function ? frame->function : frame_module_name(frame);
    struct labels *labels = name ? CACHED(&folded->labels, tables, struct labels, name) : NULL;
    if (!labels) { /* an address, which needs no escaping */
        buffer_add_span(&folded->line, frame_label(frame, &folded->scratch));
        return;
    }
    const char **label = frame->function ? &labels->as_function : &labels->as_module;
    if (!*label) {
        folded->label.size = 0;
        frame_add_folded(&folded->label, frame, &folded->scratch);
        *label = pool_add_text(&folded->label_texts, buffer_span(&folded->label));
    }
    buffer_add_span(&folded->line, pool_span(*label));
}

static uint32_t line_number(struct folded *folded, const struct tables *tables,
                            const struct stack *stack) {
    uint32_t *number = CACHED(&folded->numbers, tables, uint32_t, stack);
    if (!number || *number || memory_has_failed())
        return number ? *number : 0;
    buffer_set(&folded->line, span_of(stack ? "" : UNKNOWN_LABEL));
    for (; stack; stack = stack->caller)
        VECTOR_PUSH(&folded->path, stack->frame);
    while (folded->path.count) {
        add_label(folded, tables, folded->path.items[--folded->path.count]);
        if (folded->path.count)
            buffer_add_byte(&folded->line, ';');
    }
    return *number = pool_id(pool_add_text(&folded->lines, buffer_span(&folded->line)));
}

static uint32_t sample_line_number(void *context, const struct batch *batch,
                                   const struct stack *stack) {
    return line_number(context, batch->tables, stack);
}

static bool begin(struct sink *sink) {
    struct folded *folded = sink->state;
    folded->totals.profile.copier.names_only = true;
    folded->totals.profile.sum_number = sample_line_number;
    folded->totals.profile.context = folded;
    return true;
}

/* Calls and steps are in the profile's rows. Their weights take the place of the samples' counts.
 */
static void sum_rows(struct folded *folded) {
    struct profile *profile = &folded->totals.profile;
    memo_clear(&profile->sums);
    cache_clear(&folded->numbers);
    cache_clear(&folded->labels);
    for (size_t i = 0; i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        uint32_t number =
            row->weight ? line_number(folded, &profile->copier.tables, row->key.stack) : 0;
        struct sample_sum *sum = number ? MEMO_AT(&profile->sums, struct sample_sum, number) : NULL;
        if (sum)
            sum->count += row->weight;
    }
}

static bool write_lines(struct sink *sink, const struct sorted_text *lines, size_t count) {
    enum { AHEAD = 16 };
    const struct profile *profile = &((struct folded *)sink->state)->totals.profile;
    const struct sample_sum *sums = (const void *)profile->sums.values;
    struct buffer *out = &sink->output->pending;
    uint64_t negative_lines = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(lines[MIN(i + 2 * AHEAD, count - 1)].text - 1);
        __builtin_prefetch(&sums[pool_id(lines[MIN(i + AHEAD, count - 1)].text)]);
        const struct sample_sum *sum = &sums[pool_id(lines[i].text)];
        uint64_t weight = profile_sum_weight(profile, sum);
        negative_lines += profile->weighing == BY_VALUE && sum->value < 0;
        if (!weight)
            continue;
        text_add_folded(out, pool_span(lines[i].text));
        buffer_add_byte(out, ' ');
        buffer_add_decimal(out, weight);
        buffer_add_byte(out, '\n');
        if (!output_drain(sink->output, &sink->failure))
            return false;
    }
    profile_warn_of_negatives(profile, negative_lines, sink->warnings);
    return true;
}

static bool finish(struct sink *sink) {
    struct folded *folded = sink->state;
    struct profile *profile = &folded->totals.profile;
    if (!profile_finish(profile, sink->warnings, &sink->failure))
        return false;
    if (profile->measure != MEASURE_SAMPLES)
        sum_rows(folded);
    pool_drop_index(&folded->lines);
    size_t count = pool_count(&folded->lines);
    struct sorted_text *lines = memory_new(count, sizeof *lines);
    if (lines && MEMO_AT(&profile->sums, struct sample_sum, count)) {
        for (size_t i = 0; i < count; i++)
            lines[i].text = pool_at(&folded->lines, i + 1);
        text_sort(lines, count);
    }
    bool written = memory_check(&sink->failure) && lines && write_lines(sink, lines, count);
    free(lines);
    return written;
}

static void release(void *state) {
    struct folded *folded = state;
    totals_release(state);
    pool_free(&folded->lines);
    cache_free(&folded->numbers);
    cache_free(&folded->labels);
    pool_free(&folded->label_texts);
    VECTOR_FREE(&folded->path);
    buffer_free(&folded->line);
    buffer_free(&folded->label);
    buffer_free(&folded->scratch);
}

const struct sink_format folded_sink = {
    .name = "folded",
    .description = "folded stacks, for flamegraph.pl",
    .extensions = {".folded"},
    .may_trail = true,
    .needs_only_labels = true,
    .state_size = sizeof(struct folded),
    .begin = begin,
    .write = totals_write,
    .finish = finish,
    .release = release,
};
