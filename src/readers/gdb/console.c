#include "readers/gdb/console.h"

#include "model/event.h"

struct target_id console_target_id(struct span text) {
    struct target_id id = {UNKNOWN, UNKNOWN, span_of("")};
    struct span quoted;
    if (span_split(text, "\"", &text, &quoted))
        span_split_last(quoted, "\"", &id.name, NULL);
    struct span rest = text;
    uint64_t first = 0;
    if (span_split(text, "LWP ", NULL, &rest)) {
        span_take_decimal(&rest, &id.tid);
    } else if (span_take(&rest, "process ") && span_take_decimal(&rest, &first)) {
        id.pid = id.tid = first;
    } else if (span_take(&rest, "Thread ") && span_take_decimal(&rest, &first) &&
               span_take(&rest, ".") && span_take_decimal(&rest, &id.tid)) {
        id.pid = first; /* as a remote target has it */
    }
    return id;
}

bool console_thread_header(struct span line, struct target_id *thread) {
    uint64_t number = 0;
    if (!span_take(&line, "Thread ") || !span_take_decimal(&line, &number))
        return false;
    if (span_take(&line, ".") && !span_take_decimal(&line, &number))
        return false;
    if (!span_take(&line, " (") || !span_take_suffix(&line, "):"))
        return false;
    *thread = console_target_id(line);
    if (thread->tid == UNKNOWN)
        thread->tid = number;
    return true;
}

bool console_signal(struct span line, struct span *signal, struct span *thread_name) {
    struct span subject;
    if (!(span_starts(line, "Program ") || span_starts(line, "Thread ")) ||
        !span_split_last(line, " received signal ", &subject, &line))
        return false;
    span_split(line, ",", &line, NULL);
    span_take_suffix(&line, ".");
    *signal = span_take_word(&line);
    *thread_name = console_target_id(subject).name;
    return signal->size && !line.size;
}

void console_add_exit(struct buffer *ending, struct span octal) {
    unsigned status = 0;
    for (size_t i = 0; i < octal.size && is_digit(octal.data[i]); i++)
        status = 8 * status + (unsigned)(octal.data[i] - '0');
    buffer_printf(ending, "exit %u", status);
}

bool console_ending(struct span line, struct buffer *ending) {
    struct span rest;
    ending->size = 0;
    if (span_take(&line, "Program terminated with signal ")) {
        span_split(line, ",", &line, NULL);
        buffer_printf(ending, "signal %.*s", SPAN_FORMAT(line));
    } else if (span_starts(line, "[Inferior ") || span_starts(line, "Program exited ")) {
        if (span_split(line, " exited with code ", NULL, &rest))
            console_add_exit(ending, rest);
        else if (span_contains(line, " exited normally"))
            buffer_add_text(ending, "exit 0");
    }
    return ending->size;
}

bool console_cuda_focus(struct span line, struct buffer *name) {
    struct span block;
    struct span thread;
    if (!(span_starts(line, "[Switching focus to CUDA") ||
          span_starts(line, "[Current focus set")) ||
        !span_split(line, "block (", NULL, &block) || !span_split(block, ")", &block, NULL) ||
        !span_split(line, "thread (", NULL, &thread) || !span_split(thread, ")", &thread, NULL))
        return false;
    name->size = 0;
    buffer_printf(name, "block (%.*s) thread (%.*s)", SPAN_FORMAT(block), SPAN_FORMAT(thread));
    return true;
}

void console_take_pager(struct span *line) {
    if (span_starts(*line, "#"))
        return;
    for (struct span rest = span_trim(*line); span_starts(rest, "--"); rest = span_trim(*line)) {
        bool found =
            span_take(&rest, "--Type <RET> for more")
                ? span_split(rest, "--", NULL, line)
                : span_take(&rest, "---Type <return>") && span_split(rest, "---", NULL, line);
        if (!found)
            return;
        if (span_is(*line, "c") || span_is(*line, "q")) /* the echoed answer */
            line->size = 0;
    }
}

bool console_take_prompt(struct span *line) {
    bool found = false;
    while (span_take(line, "(gdb)") || span_take(line, "(cuda-gdb)")) {
        span_take_blanks(line);
        found = true;
    }
    return found;
}
