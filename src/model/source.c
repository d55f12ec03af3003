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

void reader_remark(struct reader *reader, const char *topic, const char *format, ...) {
    char key[64];
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    snprintf(key, sizeof key, NOTE_REMARK "%s", topic);
    batch_note(reader->batch, span_of(key), span_of(message));
}

void reader_miss_sample(struct reader *reader, uint64_t line, const struct thread *thread,
                        const char *cause) {
    struct finding finding = finding_in_thread(at_line(FINDING_GAP, line), thread);
    finding.missing = 1;
    reader_report(reader, finding, "1 sample missing: %s", cause);
}
