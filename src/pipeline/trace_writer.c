#include "pipeline/trace_writer.h"

void trace_writer_init(struct trace_writer *writer) {
    *writer = (struct trace_writer){.batch.tables = &writer->tables};
}

bool trace_writer_open(struct trace_writer *writer, const struct sink_format *format,
                       struct sink sink, const char *source) {
    writer->sink = sink;
    batch_note(&writer->batch, span_of(NOTE_SOURCE_FORMAT), span_of(source));
    return sink_open(&writer->sink, format) || sink_check(&writer->sink, sink.error);
}

void trace_writer_gap(struct trace_writer *writer, struct finding gap, const char *cause) {
    struct buffer message = {0};
    buffer_printf(&message, "%s missing%s%s", say_count(gap.missing, "sample").text,
                  cause ? ": " : "", cause ? cause : "");
    gap.kind = FINDING_GAP;
    gap.unit = PLACE_NONE;
    gap.message = buffer_span(&message);
    batch_add_finding(&writer->batch, &gap);
    buffer_free(&message);
}

static bool hand_on(struct trace_writer *writer) {
    if (writer->namer && writer->batch.events.count) {
        namer_survey(writer->namer, &writer->batch);
        namer_apply(writer->namer, &writer->batch);
    }
    bool written =
        sink_write(&writer->sink, &writer->batch) || sink_check(&writer->sink, writer->sink.error);
    batch_clear(&writer->batch);
    if (tables_are_full(&writer->tables))
        tables_restart(&writer->tables);
    return written;
}

bool trace_writer_pause(struct trace_writer *writer) {
    return (!batch_is_full(&writer->batch) && !tables_are_full(&writer->tables)) || hand_on(writer);
}

/* The file gets its name at once, so that it is there to salvage if the writer is killed. */
bool trace_writer_checkpoint(struct trace_writer *writer) {
    struct sink *sink = &writer->sink;
    return hand_on(writer) && (sink_checkpoint(sink) || sink_check(sink, sink->error));
}

bool trace_writer_finish(struct trace_writer *writer) {
    return hand_on(writer) &&
           (sink_finish(&writer->sink) || sink_check(&writer->sink, writer->sink.error));
}

void trace_writer_free(struct trace_writer *writer) {
    sink_close(&writer->sink);
    processes_free(&writer->processes);
    batch_free(&writer->batch);
    tables_free(&writer->tables);
}
