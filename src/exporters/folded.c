/* Folded stacks, for flame graphs: "outer;inner count", sorted. */
#include "base/text.h"
#include "base/text_sort.h"
#include "exporters/formats.h"
#include "exporters/totals.h"

static bool begin(struct sink *sink) {
    return totals_begin(sink, PRECISION_FUNCTION, 0);
}

/* Each line has the number of its row. */
static void spell_rows(const struct call_table *table, struct pool *lines) {
    struct folded_labels labels = {0};
    struct buffer line = {0};
    for (uint32_t row = 1; row < table->part.end_row && !memory_has_failed(); row++) {
        line.size = 0;
        if (row_weight(table, row))
            stack_table_add_folded(&table->stacks, row_stack(table, row), &labels, &line);
        pool_append(lines, line.data, line.size, 0);
    }
    folded_labels_free(&labels);
    buffer_free(&line);
}

/* Functions of one name read alike, so a line may stand for several rows. */
static bool write_lines(struct sink *sink, const struct sorted_text *lines, size_t count) {
    enum { AHEAD = 16 };
    const struct call_table *table = &((struct totals *)sink->state)->table;
    const uint64_t *weights = (const void *)table->amounts[AMOUNT_WEIGHT].values;
    struct buffer *out = &sink->output->pending;
    uint64_t weight = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(lines[MIN(i + 2 * AHEAD, count - 1)].text - 1);
        __builtin_prefetch(&weights[pool_id(lines[MIN(i + AHEAD, count - 1)].text)]);
        struct span line = pool_span(lines[i].text);
        weight += weights[pool_id(lines[i].text)];
        if (!weight || (i + 1 < count && span_equal(line, pool_span(lines[i + 1].text))))
            continue;
        text_add_folded(out, line);
        buffer_add_byte(out, ' ');
        buffer_add_decimal(out, weight);
        buffer_add_byte(out, '\n');
        weight = 0;
        if (!output_drain(sink->output, &sink->failure))
            return false;
    }
    return true;
}

static bool finish(struct sink *sink) {
    if (!totals_weigh(sink))
        return false;
    struct pool texts = {0};
    spell_rows(&((struct totals *)sink->state)->table, &texts);
    size_t count = pool_count(&texts);
    struct sorted_text *lines = memory_has_failed() ? NULL : memory_new(count, sizeof *lines);
    for (size_t i = 0; lines && i < count; i++)
        lines[i].text = pool_at(&texts, i + 1);
    if (lines)
        text_sort(lines, count);
    bool written = lines && write_lines(sink, lines, count);
    free(lines);
    pool_free(&texts);
    return written;
}

const struct sink_format folded_sink = {
    .name = "folded",
    .description = "folded stacks, for flamegraph.pl",
    .extensions = {".folded"},
    .may_trail = true,
    .needs_only_labels = true,
    .state_size = sizeof(struct totals),
    .begin = begin,
    .write = totals_write,
    .finish = finish,
    .release = totals_release,
};
