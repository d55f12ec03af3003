#include "readers/stacks/notices.h"

/* `Thread 2 (Thread 0x7f.. (LWP 7) "name"):` */
static bool parse_gdb(struct span line, struct thread_header *header) {
    static const char *const targets[] = {"Thread", "LWP", "process", "Process", "Remote", NULL};
    struct span before;
    if (!span_take(&line, "Thread "))
        return false;
    if (span_split(line, "): #", &before, NULL) || span_split(line, "):#", &before, NULL)) {
        header->rest = span_after(line, before.size + strlen("):"));
        line.size -= header->rest.size;
    }
    int depth = 0;
    for (size_t i = 0; i < line.size; i++)
        depth += (line.data[i] == '(') - (line.data[i] == ')');
    bool has_colon = span_ends(line, "):") || span_ends(line, "\":");
    bool is_whole = has_colon || (!depth && span_ends(line, ")"));
    if (!console_numbered_thread(line, &header->id) || !span_split(line, " (", NULL, &line))
        return false;
    header->is_cut = !is_whole;
    return has_colon || ((is_whole || depth > 0) && span_starts_any(line, targets));
}

/* `==== THREAD 1 (TCB: 0x3ffb1000, name: 'main') ====` */
static bool parse_esp_idf(struct span line, struct thread_header *header) {
    while (span_take(&line, "="))
        continue;
    span_take_blanks(&line);
    if (!span_take(&line, "THREAD ") || !span_take_decimal(&line, &header->id.tid) ||
        !span_take(&line, " (TCB"))
        return false;
    header->is_cut = !span_split(line, "name: '", NULL, &line) ||
                     !span_split_last(line, "')", &header->id.name, NULL);
    return true;
}

/* `* thread #1, tid = 96, name = 'main', stop reason = ...` */
static bool parse_lldb(struct span line, struct thread_header *header) {
    struct span rest;
    span_take(&line, "* ");
    if (!span_take(&line, "thread ") || !frame_take_hash(&line) ||
        !span_take_decimal(&line, &header->id.tid) ||
        (line.size && !span_starts(line, ",") && !span_starts(line, ": tid")))
        return false;
    header->dialect = DIALECT_LLDB;
    header->may_be_listing = span_starts(line, ":");
    if (span_split(line, "tid = ", NULL, &rest) && !span_take_address(&rest, &header->id.tid))
        span_take_decimal(&rest, &header->id.tid);
    if (span_split(line, ", name = '", NULL, &rest) &&
        !span_split(rest, "', ", &header->id.name, NULL))
        span_split_last(rest, "'", &header->id.name, NULL);
    return true;
}

/* `pid: 4, tid: 5, name: worker  >>> app <<<` */
static bool parse_tombstone(struct span line, struct thread_header *header) {
    header->dialect = DIALECT_TOMBSTONE;
    return span_take(&line, "pid: ") && span_take_decimal(&line, &header->id.pid) &&
           span_split(line, ", tid: ", NULL, &line) && span_take_decimal(&line, &header->id.tid) &&
           span_take(&line, ", name: ") && span_split(line, "  >>> ", &header->id.name, NULL);
}

static bool parse_numbered(struct span line, const char *start, struct thread_header *header) {
    if (!span_take(&line, start) || !span_take_decimal(&line, &header->id.tid))
        return false;
    header->is_cut = !line.size;
    return header->is_cut || span_is(line, ":");
}

bool notice_thread_header(struct span line, struct thread_header *header) {
    *header = (struct thread_header){.id = {UNKNOWN, UNKNOWN, span_of("")}, .dialect = DIALECT_GDB};
    switch (line.size ? line.data[0] : 0) {
    case 'T':
    case '=':
        if (parse_gdb(line, header) || parse_esp_idf(line, header))
            return true;
        header->dialect = DIALECT_EU_STACK;
        return parse_numbered(line, "TID ", header);
    case 'S':
        header->dialect = DIALECT_COREDUMP;
        return parse_numbered(line, "Stack trace of thread ", header);
    case 'p':
        return parse_tombstone(line, header);
    default:
        return parse_lldb(line, header);
    }
}

bool notice_process(struct span line, uint64_t *pid) {
    uint64_t number = 0;
    struct span before;
    /* The journal has its prefix on this line only, and indents those after it. */
    if (span_ends(line, " dumped core.") && span_split(line, "Process ", &before, NULL))
        line = span_after(line, before.size);
    bool is_listed = span_take(&line, "PID ");
    if ((!is_listed && !span_take(&line, "Process ")) || !span_take_decimal(&line, &number) ||
        !(is_listed || span_is(line, " stopped") || span_starts(line, " launched") ||
          span_contains(line, ") of user ")))
        return false;
    *pid = number;
    return true;
}

bool notice_build_id(struct span line, struct span *module, struct span *build_id) {
    if (!(span_take(&line, "Module ") || span_take(&line, "Found module ")) ||
        !span_split(line, " with build-id", module, &line))
        return false;
    span_take(&line, ":");
    *build_id = span_take_word(&line);
    return true;
}

bool notice_cuts_stack(struct span line) {
    static const char *const starts[] = {"Backtrace stopped",
                                         "(More stack frames follow",
                                         "Cannot access memory at address",
                                         "Previous frame i",
                                         "Dwarf Error",
                                         NULL};
    /* The pager's answer to "q", and what people put for the frames that they leave out. */
    static const char *const lines[] = {"Quit",  "...",          "....",   "[...]",  "(...)",
                                        "<...>", "\xe2\x80\xa6", "<snip>", "[snip]", NULL};
    return span_starts_any(line, starts) || span_is_any(line, lines);
}

bool notice_lacks_stack(struct span line) {
    static const char *const starts[] = {"Couldn't get registers",
                                         "Unable to fetch general register",
                                         "Could not fetch register",
                                         "Selected thread is running",
                                         "Target is executing",
                                         "No stack.",
                                         "<empty stack>",
                                         "[failed to restore the stack]",
                                         NULL};
    return span_starts_any(line, starts);
}

bool notice_unwinding_error(struct span line, uint64_t *tid) {
    return span_split(line, "stack: ", NULL, &line) &&
           (span_starts(line, "dwfl_") || span_starts(line, "tid ")) &&
           span_split(line, "tid ", NULL, &line) && span_take_decimal(&line, tid);
}

bool notice_command_shows_frame(struct span command) {
    static const char *const words[] = {"up", "down", "dow", "frame", "fr", "f", NULL};
    struct span first = span_take_word(&command);
    return span_is_any(first, words) ||
           ((span_is(first, "thread") || span_is(first, "t")) &&
            (span_starts(command, "select") || (command.size && is_digit(command.data[0]))));
}
