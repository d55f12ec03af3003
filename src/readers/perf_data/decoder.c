#include "readers/perf_data/decoder.h"

#include <stdarg.h>
#include <stdio.h>

struct finding perf_finding(enum finding_kind kind, const struct perf_record *record) {
    struct finding finding = at_offset(kind, record->offset);
    finding.input = span_of(record->file);
    return finding;
}

void perf_report(struct perf_decoder *decoder, struct finding finding, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    finding.message = span_of(message);
    batch_add_finding(decoder->batch, &finding);
}

static bool take(struct perf_decoder *decoder, const struct perf_record *record,
                 const struct perf_event *event) {
    if (record->type == PERF_RECORD_SAMPLE)
        return event && perf_take_sample(decoder, record, event);
    perf_decoder_flush(decoder);
    uint64_t time_ns = perf_record_time(event, record);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return perf_take_mapping(decoder, record, time_ns);
    case RECORD_KERNEL_SYMBOL:
        return perf_take_kernel_symbol(decoder, record, time_ns);
    case PERF_RECORD_COMM:
        return perf_take_name(decoder, record, time_ns);
    case PERF_RECORD_FORK:
        return perf_take_fork(decoder, record, time_ns);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        return perf_take_loss(decoder, record, event, time_ns);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return perf_take_throttling(decoder, record);
    case RECORD_DEFERRED_CHAIN:
        return event && perf_take_deferred_chain(decoder, record, event);
    default:
        return true;
    }
}

void perf_decode(struct perf_decoder *decoder, const struct perf_record *record) {
    const struct perf_event *event = perf_event_of(&decoder->events, record);
    if (take(decoder, record, event))
        return;
    struct finding finding = perf_finding(FINDING_CORRUPT, record);
    finding.missing = record->type == PERF_RECORD_SAMPLE;
    perf_report(decoder, finding, "this %s is %s, and is left out",
                finding.missing ? "sample" : "record",
                event ? "too short for its fields" : "of no event that the recording describes");
}

void perf_decoder_flush(struct perf_decoder *decoder) {
    sample_group_flush(&decoder->group, &decoder->code, decoder->batch, decoder->hints);
}

void perf_decoder_finish(struct perf_decoder *decoder) {
    perf_finish_samples(decoder);
    perf_decoder_flush(decoder);
    perf_finish_losses(decoder);
}

size_t perf_decoder_size(const struct perf_decoder *decoder) {
    return pool_count(&decoder->tasks) + pool_count(&decoder->texts) +
           pool_count(&decoder->code.processes.mappings.modules) + pool_count(&decoder->counts) +
           pool_count(&decoder->waiting) + pool_count(&decoder->losses.throttled) +
           pool_count(&decoder->events.by_id) + decoder->events.all.count;
}

void perf_decoder_free(struct perf_decoder *decoder) {
    perf_free_samples(decoder);
    perf_events_free(&decoder->events);
    loaded_code_free(&decoder->code);
    pool_free(&decoder->tasks);
    pool_free(&decoder->texts);
    pool_free(&decoder->builds);
    cache_free(&decoder->threads);
    pool_free(&decoder->losses.throttled);
    VECTOR_FREE(&decoder->addresses);
    VECTOR_FREE(&decoder->unwound);
    sample_group_free(&decoder->group);
}
