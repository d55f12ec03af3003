/* Folded stacks, for flame graphs: "outer;inner count", sorted. */
#include "exporters/formats.h"
#include "exporters/totals.h"
#include "model/label.h"

struct line {
    const char *stack;
    uint64_t weight;
};

static int compare_lines(const void *a, const void *b) {
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

static bool begin(struct sink *sink) {
    ((struct totals *)sink->state)->profile.copier.names_only = true;
    return true;
}

static bool finish(struct sink *sink) {
    struct profile *profile = &((struct totals *)sink->state)->profile;
    bool written = profile_finish(profile, sink->warnings, sink->error);
    VECTOR(struct line) lines = {0};
    struct arena texts = {0};
    struct buffer text = {0};
    for (size_t i = 0; written && i < profile_row_count(profile); i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        text.size = 0;
        stack_add_folded(&text, row->key.stack);
        if (row->weight)
            VECTOR_PUSH(&lines, (struct line){arena_copy(&texts, buffer_span(&text)), row->weight});
    }
    VECTOR_SORT(&lines, compare_lines);
    struct buffer *out = &sink->output->pending;
    for (size_t i = 0; written && i < lines.count; i++) {
        struct line *line = &lines.items[i];
        if (i + 1 < lines.count && !compare_lines(line, line + 1)) { /* of two threads or modules */
            line[1].weight += line->weight;
            continue;
        }
        buffer_add_text(out, line->stack);
        buffer_add_byte(out, ' ');
        buffer_add_decimal(out, line->weight);
        buffer_add_byte(out, '\n');
        written = output_drain(sink->output, sink->error);
    }
    VECTOR_FREE(&lines);
    arena_free(&texts);
    buffer_free(&text);
    return written;
}

const struct sink_format folded_sink = {
    .name = "folded",
    .description = "folded stacks, for flamegraph.pl",
    .extensions = {".folded"},
    .state_size = sizeof(struct totals),
    .begin = begin,
    .write = totals_write,
    .finish = finish,
    .release = totals_release,
};
