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

tracemill_trace *session_new_trace(struct session *session) {
    const word_list *options = &session->options.for_library;
    tracemill_trace *trace = tracemill_new(session->symbols, &session->error);
    for (size_t i = 0; trace && i + 1 < options->count; i += 2) {
        tracemill_error error;
        if (tracemill_set(trace, options->items[i], options->items[i + 1], &error))
            continue;
        error_set(&session->error, error.status, "%s%s",
                  error.status == TRACEMILL_USAGE ? "--" : "", error.message);
        tracemill_close(trace);
        trace = NULL;
    }
    return trace;
}

/* Before symbols are loaded, which may take long, and once for all the files of --each. */
static bool check_library_options(struct session *session) {
    tracemill_trace *trial = session_new_trace(session);
    bool has_symbols = session->options.symbols.count || session->options.debuginfod;
    bool are_sound =
        trial && (has_symbols || !trial->options.guess_callers ||
                  fail(&session->error, TRACEMILL_USAGE, "--guess-callers needs --symbols"));
    tracemill_close(trial);
    return are_sound;
}

bool session_start(struct session *session) {
    struct options *options = &session->options;
    session->started_ns = clock_now();
    if (!check_library_options(session) || !load_symbols(session) ||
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

void session_narrow(struct session *session, const struct listed_input *input) {
    session->only_input = input;
    session->keeps_findings_quiet = true;
    shares_terminal = session->shows_progress;
    session->shows_progress = false;
    subject = input->name;
}

static void take_remark(void *context, const char *input, struct span message) {
    struct session *session = context;
    session->tally.remarks++;
    bool is_kept = session->keeps_remarks && session->remarks.size <= MIB;
    if (!is_kept || session->options.json)
        say("%s: note: %.*s", input, SPAN_FORMAT(message));
    if (!is_kept)
        return;
    if (session->input_count > 1 && !span_starts(message, input)) {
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
        if (event->detail->flags & DETAIL_DOUBTFUL)
            sum.doubtful += event->count;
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

static void advise_on_formats(void *context) {
    struct session *session = context;
    session->advice = "`tracemill convert --help` lists them, and --from names one";
}

static bool start_trace(struct session *session) {
    session->findings = (struct finding_totals){0};
    session->damage_count = session->input_count = 0;
    if (!(session->trace = session_new_trace(session)))
        return false;
    session->trace->options.observer =
        (struct trace_observer){take_batch, take_damage, take_remark, advise_on_formats, session};
    return true;
}

bool session_open_trace(struct session *session, const char *const *operands, size_t count) {
    const char *output = session->options.output ? session->options.output : "-";
    session->input = count > 1 ? "the inputs" : input_name(operands[0]);
    if (!start_trace(session))
        return false;
    tracemill_trace *trace = session->trace;
    for (size_t i = 0; i < count; i++)
        if (!tracemill_add_input(trace, operands[i], &session->error))
            return false;
    if (!file_list_allows_output(&trace->files, output, &session->error) ||
        !handle_list(trace, &session->error))
        return false;
    session->input_count = trace->input_count;
    if (trace->input_count == 1 && trace->inputs->files.count == 1) {
        buffer_set(&session->lone_name, span_of(trace->inputs->name)); /* a member, perhaps */
        session->input = buffer_text(&session->lone_name);
    }
    return true;
}

bool session_open_input(struct session *session, const struct listed_input *input) {
    session->input = input->name;
    if (!start_trace(session))
        return false;
    session->trace->inputs = input;
    session->trace->input_count = session->input_count = 1;
    return true;
}

bool session_open_operands(struct session *session) {
    const word_list *operands = &session->options.operands;
    return session->only_input ? session_open_input(session, session->only_input)
                               : session_open_trace(session, operands->items, operands->count);
}

bool session_list_inputs(struct session *session, const struct file_list *files,
                         struct input_list *list) {
    tracemill_trace *options = session_new_trace(session);
    bool is_listed =
        options && input_list_make(list, files, options->options.format, &session->error);
    tracemill_close(options);
    return is_listed;
}

const struct batch *session_read(struct session *session) {
    return handle_open(session->trace, &session->error)
               ? trace_read(session->trace->trace, &session->error)
               : NULL;
}

static void say_findings(struct session *session) {
    const struct finding_totals *findings = &session->findings;
    if (findings->count == MIN(findings->unreadable, FAULTS_TO_TELL))
        return;
    struct buffer *kinds = &session->notes;
    kinds->size = 0;
    if (findings->missing)
        buffer_printf(kinds, "%s%s missing; ", findings->unmeasured ? "at least " : "",
                      say_count(findings->missing, "sample").text);
    finding_totals_describe(kinds, findings);
    say("%s: %s; `tracemill validate` shows where", session->input, buffer_text(kinds));
}

void say_warning(const char *message, void *context) {
    (void)context;
    say("warning: %s", message);
}

void say_warnings(struct warnings *warnings) {
    listener_tell((struct listener){.handler = say_warning}, warnings);
}

bool session_close_trace(struct session *session) {
    say_progress_ended();
    struct trace *trace = session->trace ? session->trace->trace : NULL;
    bool read = trace && !session->error.status;
    if (!trace && session->input_count > 1 && session->error.status != TRACEMILL_USAGE)
        session->advice = "`tracemill validate --each` goes on past such a file";
    if (read && !session->keeps_findings_quiet)
        say_findings(session);
    if (read)
        say_warnings(trace_warnings(trace));
    if (read && session->symbols)
        say_how_naming_went(trace_namer(trace), session->has_rom);
    if (read)
        say_how_filtering_went(trace_filter(trace), session->input);
    session->lost_bytes |= session->damage_count > 0;
    tracemill_close(session->trace);
    session->trace = NULL;
    return read && memory_check(&session->error);
}

int session_export(struct session *session, const struct sink_format *format) {
    session->shows_progress &= !isatty(session->output.fd);
    if (session_open_operands(session))
        handle_write(session->trace, format, &session->output, &session->error);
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
    tracemill_close(session->trace);
    output_close(&session->output);
    signals_guard(NULL);
    tracemill_symbols_free(session->symbols);
    warnings_free(&session->warnings);
    buffer_free(&session->lone_name);
    buffer_free(&session->notes);
    buffer_free(&session->remarks);
    options_free(&session->options);
}
