/* Samples that were lost, each counted once, and those that the kernel did not take. */
#include "readers/perf_data/decoder.h"

#define FULL_BUFFER "perf's buffer was full; `perf record -m` sets its size"

struct throttled_event {
    uint64_t stream;
    uint64_t since_ns; /* or 0 */
};

static void report_gap(struct perf_decoder *decoder, struct finding gap, uint64_t count,
                       const char *cause) {
    gap.missing = MIN(count, MAX_EVENTS);
    if (count)
        perf_report(decoder, gap, "%s missing: %s", say_count(gap.missing, "sample").text, cause);
}

bool perf_take_loss(struct perf_decoder *decoder, const struct perf_record *record,
                    const struct perf_event *event, uint64_t time_ns) {
    enum { MISC_FILTERED = 1 << 15 }; /* by the user's own BPF filter */
    struct perf_losses *losses = &decoder->losses;
    struct finding gap = finding_during(perf_finding(FINDING_GAP, record), time_ns, 0);
    struct fields body = record->body;
    fields_part(&body, record->type == PERF_RECORD_LOST, sizeof(uint64_t));
    uint64_t count = fields_u64(&body);
    if (record->type == PERF_RECORD_LOST) {
        losses->reported = saturating_add(losses->reported, count);
        report_gap(decoder, gap, count, FULL_BUFFER);
    } else if (record->misc & MISC_FILTERED) {
        return true;
    } else if (event && event->read_format & FORMAT_LOST && time_ns == UNKNOWN) {
        losses->total = saturating_add(losses->total, count);
        losses->last = gap;
    } else {
        report_gap(decoder, gap, count, "the processor's sampling unit dropped some");
    }
    return !body.cursor.failed;
}

bool perf_take_throttling(struct perf_decoder *decoder, const struct perf_record *record) {
    struct perf_losses *losses = &decoder->losses;
    struct fields body = record->body;
    uint64_t time_ns = fields_u64(&body);
    fields_u64(&body);
    uint64_t stream = fields_u64(&body);
    struct throttled_event *event =
        body.cursor.failed ? NULL : POOL_ENTRY(&losses->throttled, struct throttled_event, stream);
    bool starts = record->type == PERF_RECORD_THROTTLE;
    if (!event)
        return !body.cursor.failed;
    if (!starts && event->since_ns && time_ns > event->since_ns)
        losses->throttled_ns = saturating_add(losses->throttled_ns, time_ns - event->since_ns);
    losses->throttlings += starts;
    event->since_ns = starts ? time_ns : 0;
    return true;
}

void perf_finish_losses(struct perf_decoder *decoder) {
    const struct perf_losses *losses = &decoder->losses;
    struct buffer remark = {0};
    report_gap(decoder, losses->last, losses->total - MIN(losses->total, losses->reported),
               "at the end, " FULL_BUFFER);
    if (!losses->throttlings)
        return;
    buffer_printf(&remark,
                  "the kernel throttled sampling %s, for %s in all, and took no samples meanwhile; "
                  "a lower rate avoids that",
                  say_count(losses->throttlings, "time").text,
                  say_duration(losses->throttled_ns).text);
    batch_note(decoder->batch, span_of(NOTE_REMARK "throttled"), buffer_span(&remark));
    buffer_free(&remark);
}
