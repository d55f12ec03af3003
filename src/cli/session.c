#include "cli/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/filtering.h"
#include "cli/naming.h"
#include "cli/signals.h"
#include "readers/formats.h"

enum { FAULTS_TO_TELL = 5 };

#define PROGRESS_AFTER_NS NS_PER_SECOND
#define PROGRESS_EVERY_NS (200 * NS_PER_MS)

static bool progress_is_shown;
static bool shares_terminal; /* with a process that shows progress */
static const char *subject;  /* what messages are about, if others come between them */

void say_progress_ended(void) {
    if (progress_is_shown || shares_terminal)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

void say(const char *format, ...) {
    char message[4 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    if (subject && !strstr(message, subject)) {
        text_add_printable(&line, span_of(subject));
        buffer_add_text(&line, ": ");
    }
    text_add_printable(&line, span_of(message));
    say_progress_ended();
    fprintf(stderr, "tracemill: %s\n", line.size ? buffer_text(&line) : "out of memory");
    buffer_free(&line);
}

bool session_open_output(struct session *session, const char *path) {
    output_close(&session->output);
    signals_guard(&session->output);
    if (!output_open(&session->output, path, &session->error))
        return false;
    if (session->output.changes_hands)
        say("warning: %s: its owner or group cannot be kept, so the new file has yours", path);
    return true;
}

bool session_start(struct session *session) {
    struct options *options = &session->options;
    session->started_ns = clock_now();
    if (options->trace.guess_callers && !session_has_symbols(session))
        return fail(&session->error, TRACEMILL_USAGE, "--guess-callers needs --symbols");
    if (!load_symbols(session) ||
        !session_open_output(session, options->output && !options->each ? options->output : "-"))
        return false;
    session->shows_progress = isatty(STDERR_FILENO);
    return true;
}

bool session_allow_binary(struct session *session) {
    return !isatty(session->output.fd) ||
           fail(&session->error, TRACEMILL_USAGE,
                "this output is binary; send it to a file or a pipe, not a terminal");
}

bool session_progress_is_due(struct session *session) {
    uint64_t now = session->shows_progress ? clock_now() : 0;
    if (now < session->started_ns + PROGRESS_AFTER_NS ||
        now < session->progress_ns + PROGRESS_EVERY_NS)
        return false;
    session->progress_ns = now;
    return true;
}

void say_progress(const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    progress_is_shown = true;
    fprintf(stderr, "\rtracemill: %s\033[K", message);
}

void session_narrow(struct session *session, const char *path) {
    session->options.operands.items[0] = path;
    session->options.operands.count = 1;
    session->keeps_findings_quiet = true;
    shares_terminal = session->shows_progress;
    session->shows_progress = false;
    subject = input_name(path);
}

static void take_remark(void *context, const char *input, struct span message) {
    struct session *session = context;
    session->tally.remarks++;
    bool is_kept = session->keeps_remarks && session->remarks.size <= MIB;
    if (!is_kept || session->options.json)
        say("%s: note: %.*s", input, SPAN_FORMAT(message));
    if (!is_kept)
        return;
    if (session->files.paths.count > 1) {
        text_add_printable(&session->remarks, span_of(input));
        buffer_add_text(&session->remarks, ": ");
    }
    text_add_printable(&session->remarks, message);
    buffer_add_byte(&session->remarks, '\n');
}

static void count_events(struct sample_tally *tally, const struct batch *batch) {
    struct sample_tally sum = *tally;
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type != TRACEMILL_SAMPLE)
            sum.other_events += event->count;
        else
            sum.samples += event->count;
        if (event->detail->flags & DETAIL_PARTIAL)
            sum.partial += event->count;
    }
    *tally = sum;
}

static void take_damage(void *context, const struct finding *finding) {
    struct session *session = context;
    if (session->damage_count++ >= FAULTS_TO_TELL || session->keeps_findings_quiet)
        return;
    session->notes.size = 0;
    if (!finding->input.size)
        buffer_printf(&session->notes, "%s: ", session->input);
    finding_describe(&session->notes, finding);
    say("%s", buffer_text(&session->notes));
}

static void take_batch(void *context, const struct batch *batch, uint64_t offset, uint64_t size) {
    struct session *session = context;
    struct span source;
    VECTOR_EACH (finding, &batch->findings)
        finding_totals_add(&session->findings, finding);
    for (size_t i = 0; batch_find_note(batch, NOTE_SOURCE_FORMAT, &source) && reader_formats[i];
         i++)
        session->has_rom |= reader_formats[i]->has_rom && span_is(source, reader_formats[i]->name);
    if (session->keeps_findings_quiet)
        count_events(&session->tally, batch);
    if (session_progress_is_due(session))
        say_progress("read %s MB%s%s", say_number(offset / 1000000).text, size ? ", " : "",
                     size ? say_share(offset, size).text : "");
}

bool session_open_trace(struct session *session, const char *const *operands, size_t count) {
    struct options *options = &session->options;
    session->input = count > 1 ? "the inputs" : input_name(operands[0]);
    input_list_free(&session->files);
    for (size_t i = 0; i < count; i++)
        if (!input_list_add(&session->files, operands[i], NULL, &session->error))
            return false;
    const char *const *paths = session->files.paths.items;
    count = session->files.paths.count;
    const char *output = options->output ? options->output : "-";
    for (size_t i = 0; i < count; i++)
        if (output_is_input(output, paths[i]))
            return fail(&session->error, TRACEMILL_USAGE,
                        "%s: is both an input and the output; choose another output",
                        input_name(paths[i]));
    options->trace.symbols = session_has_symbols(session) ? &session->symbols : NULL;
    options->trace.on_batch = take_batch;
    options->trace.on_damage = take_damage;
    options->trace.context = session;
    options->trace.on_remark = take_remark;
    session->findings = (struct finding_totals){0};
    session->damage_count = 0;
    session->trace = trace_open(paths, count, &options->trace, &session->error);
    if (!session->trace && count > 1 && session->error.status != TRACEMILL_USAGE)
        session->advice = "`tracemill validate --each` goes on past such a file";
    else if (!session->trace && strstr(session->error.message, NOT_A_TRACE))
        session->advice = "`tracemill convert --help` lists them, and --from names one";
    return session->trace;
}

static void say_findings(struct session *session) {
    const struct finding_totals *findings = &session->findings;
    if (findings->count == MIN(findings->unreadable, FAULTS_TO_TELL))
        return;
    struct buffer *kinds = &session->notes;
    kinds->size = 0;
    if (findings->missing)
        buffer_printf(kinds, "%s missing; ", say_count(findings->missing, "sample").text);
    finding_totals_describe(kinds, findings);
    say("%s: %s; `tracemill validate` shows where", session->input, buffer_text(kinds));
}

void say_warnings(struct warnings *warnings) {
    for (const char *message; (message = warnings_next(warnings));)
        say("warning: %s", message);
}

bool session_close_trace(struct session *session) {
    say_progress_ended();
    bool read = session->trace && !session->error.status;
    if (read && !session->keeps_findings_quiet)
        say_findings(session);
    if (read)
        say_warnings(trace_warnings(session->trace));
    if (read && session->options.trace.symbols)
        say_how_naming_went(trace_namer(session->trace), session->has_rom);
    if (read)
        say_how_filtering_went(trace_filter(session->trace), session->input);
    session->lost_bytes |= session->damage_count > 0;
    trace_close(session->trace);
    session->trace = NULL;
    return read && memory_check(&session->error);
}

int session_export(struct session *session, const struct sink_format *format) {
    session->shows_progress &= !isatty(session->output.fd);
    struct sink sink = {.output = &session->output,

                        .value = session->options.value,
                        .with_findings = session->options.findings};
    if (session_open_operands(session))
        trace_write(session->trace, format, sink, &session->error);
    return !session_close_trace(session) ? EXIT_NOT_DONE
           : session->lost_bytes         ? EXIT_DONE_BUT
                                         : EXIT_DONE;
}

int session_finish(struct session *session, int status) {
    say_warnings(&session->warnings);
    if (!output_commit(&session->output, &session->error))
        return EXIT_NOT_DONE;
    return session->lost_bytes ? MAX(status, EXIT_DONE_BUT) : status;
}

void session_free(struct session *session) {
    trace_close(session->trace);
    output_close(&session->output);
    signals_guard(NULL);
    library_free(&session->symbols);
    warnings_free(&session->warnings);
    buffer_free(&session->notes);
    buffer_free(&session->remarks);
    input_list_free(&session->files);
    options_free(&session->options);
}
