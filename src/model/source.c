#include "model/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* Nobody reads more hex dumps than this, and they would outweigh the samples of a ragged trace. */
enum { FINDINGS_WITH_BYTES = 1000 };

void reader_report(struct reader *reader, struct finding finding, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    finding.message = span_of(message);
    if (reader->finding_count++ >= FINDINGS_WITH_BYTES)
        finding.bytes.size = 0;
    batch_add_finding(reader->batch, &finding);
}

bool reader_refuse(struct reader *reader, const char *what, uint64_t limit) {
    uint64_t line = reader->lines.number;
    return fail(reader->error, TRACEMILL_LIMIT, "%s: %s %" PRIu64 ": over the limit of %s %s",
                reader->input->name, line ? "line" : "offset",
                line ? line : input_offset(reader->input), say_number(limit).text, what);
}

bool reader_read(struct reader *reader, const struct reader_format *format) {
    if (format->read)
        return format->read(reader);
    while (reader->paused || lines_next(&reader->lines, &reader->line)) {
        reader->paused = false;
        if (!format->line(reader, reader->line))
            return false;
        if (reader->paused)
            return true;
        if (reader->tables->weight > MAX_TABLE_WEIGHT)
            return reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
        if (reader->batch->findings.count > MAX_STACK_DEPTH)
            return reader_refuse(reader, "faults in one record", MAX_STACK_DEPTH);
    }
    reader->done = true;
    return !format->end || format->end(reader);
}
