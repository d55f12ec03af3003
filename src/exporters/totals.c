#include "exporters/totals.h"

bool totals_write(struct sink *sink, const struct batch *batch) {
    struct totals *totals = sink->state;
    totals->profile.asked_value = sink->value;
    profile_add(&totals->profile, batch);
    VECTOR_EACH (finding, &batch->findings)
        finding_totals_add(&totals->findings, finding);
    return memory_check(&sink->failure);
}

bool totals_finish(struct sink *sink) {
    struct totals *totals = sink->state;
    if (!profile_finish(&totals->profile, sink->warnings, &sink->failure))
        return false;
    functions_build(&totals->functions, &totals->profile);
    return memory_check(&sink->failure);
}

void totals_release(void *state) {
    struct totals *totals = state;
    functions_free(&totals->functions);
    profile_free(&totals->profile);
}

struct span totals_describe_loss(const struct totals *totals, struct buffer *scratch) {
    scratch->size = 0;
    if (totals->findings.missing)
        buffer_printf(scratch, "%s missing", say_count(totals->findings.missing, "sample").text);
    else if (totals->findings.count)
        buffer_printf(scratch, "%s in the trace", say_count(totals->findings.count, "fault").text);
    return buffer_span(scratch);
}
