#include "exporters/totals.h"

bool totals_begin(struct sink *sink, enum precision precision, unsigned keeps) {
    struct totals *totals = sink->state;
    call_table_open(&totals->table, precision, keeps, sink->value,
                    keeps & KEEP_STATES ? sink->idle_rules : NULL);
    return true;
}

bool totals_write(struct sink *sink, const struct batch *batch) {
    struct totals *totals = sink->state;
    call_table_add(&totals->table, batch);
    VECTOR_EACH (finding, &batch->findings)
        finding_totals_add(&totals->findings, finding);
    return true;
}

bool totals_weigh(struct sink *sink) {
    return call_table_finish(&((struct totals *)sink->state)->table, sink->warnings,
                             &sink->failure);
}

bool totals_finish(struct sink *sink) {
    struct totals *totals = sink->state;
    return totals_weigh(sink) && call_tree_build(&totals->tree, &totals->table, WHOLE_MODULE);
}

void totals_release(void *state) {
    struct totals *totals = state;
    call_tree_free(&totals->tree);
    call_table_free(&totals->table);
}

struct span totals_describe_loss(const struct totals *totals, struct buffer *scratch) {
    scratch->size = 0;
    if (totals->findings.missing)
        buffer_printf(scratch, "%s missing", say_count(totals->findings.missing, "sample").text);
    else if (totals->findings.count)
        buffer_printf(scratch, "%s in the trace", say_count(totals->findings.count, "fault").text);
    return buffer_span(scratch);
}
