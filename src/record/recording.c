#include "record/recording.h"

#include <stdarg.h>
#include <stdio.h>

void recording_init(struct recording *recording, const struct record_plan *plan,
                    struct record_result *result, tracemill_error *error) {
    *recording = (struct recording){.plan = plan, .result = result, .error = error};
    recording->jit_names.start = time(NULL);
    live_run_init(&recording->run, plan->duration_ns);
    trace_writer_init(&recording->writer);
    if (plan->program.symbols) {
        namer_open(&recording->namer, plan->program.symbols, false, &recording->warnings);
        recording->writer.namer = &recording->namer;
    }
}

bool recording_open(struct recording *recording) {
    const struct record_plan *plan = recording->plan;
    struct buffer text = {0};
    for (const char *const *word = plan->program.command;
         word && *word && (plan->stores_arguments || !text.size); word++)
        buffer_printf(&text, "%s%s", text.size ? " " : "", *word);
    if (text.size)
        batch_note(&recording->writer.batch, span_of(NOTE_COMMAND), buffer_span(&text));
    buffer_free(&text);
    return trace_writer_open(&recording->writer, plan->format, plan->sink, "record");
}

static void say_new_warnings(struct recording *recording) {
    for (const char *message; (message = warnings_next(&recording->warnings));)
        recording->plan->program.say("warning: %s", message);
}

void recording_warn(struct recording *recording, const char *format, ...) {
    char message[KIB];
    char key[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    size_t earlier = pool_count(&recording->warnings.messages);
    warn(&recording->warnings, "%s", message);
    snprintf(key, sizeof key, NOTE_REMARK "recording.%zu", earlier);
    if (pool_count(&recording->warnings.messages) > earlier)
        batch_note(&recording->writer.batch, span_of(key), span_of(message));
    say_new_warnings(recording);
}

void recording_save(struct recording *recording) {
    recording->failed = recording->failed || !trace_writer_checkpoint(&recording->writer);
    recording->saved_ns = clock_now();
    say_new_warnings(recording);
}

void recording_save_if_due(struct recording *recording) {
    if (!trace_writer_is_open(&recording->writer) || recording->failed)
        return;
    if (clock_now() - recording->saved_ns >= SAVE_EVERY_NS && !recording->is_provisional)
        recording_save(recording);
    else
        recording->failed = !trace_writer_pause(&recording->writer);
}

bool recording_finish(struct recording *recording) {
    recording->failed = recording->failed || !trace_writer_finish(&recording->writer);
    say_new_warnings(recording);
    return !recording->failed;
}

void recording_free(struct recording *recording) {
    live_run_free(&recording->run);
    trace_writer_free(&recording->writer);
    jit_names_free(&recording->jit_names);
    namer_free(&recording->namer);
    warnings_free(&recording->warnings);
}
