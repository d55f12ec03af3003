#include "readers/uftrace/task_file.h"

#include <limits.h>

enum { SESSION_DIGITS = 16 };

bool task_file_open(struct task_file *tasks, struct reader *reader, const struct machine *machine) {
    *tasks = (struct task_file){.machine = machine, .is_binary = true};
    if (!folder_file_open(&tasks->file, reader, "task"))
        return false;
    if (tasks->file.input)
        return true;
    tasks->is_binary = false;
    if (!folder_file_open(&tasks->file, reader, "task.txt"))
        return false;
    if (!tasks->file.input)
        file_report_missing(&tasks->file, "calls have no process, module or name");
    return true;
}

/* It becomes part of a file's name. */
static bool is_session(struct span text) {
    uint64_t number = 0;
    return text.size <= SESSION_DIGITS && span_to_hex(text, &number);
}

static bool take_id(struct span *text, const char *key, uint64_t *id) {
    return span_take(text, key) && span_take_decimal(text, id) && *id <= UINT32_MAX;
}

static bool take_session(struct span *text, struct task_line *line) {
    return span_take(text, " sid=") && is_session(line->session = span_take_word(text));
}

static bool take_path(struct span text, const char *key, struct task_line *line) {
    return span_take(&text, key) && span_take(&text, "\"") &&
           span_split_last(text, "\"", &line->path, NULL);
}

static bool parse_fields(struct span text, struct task_line *line) {
    if (!span_take(&text, "timestamp=") || !span_take_billionths(&text, &line->time_ns))
        return false;
    switch (line->kind) {
    case LINE_TASK:
        return take_id(&text, " tid=", &line->tid) && take_id(&text, " pid=", &line->pid);
    case LINE_FORK:
        return take_id(&text, " pid=", &line->pid) && take_id(&text, " ppid=", &line->parent_pid);
    case LINE_SESSION:
        return (take_id(&text, " pid=", &line->pid) || take_id(&text, " tid=", &line->pid)) &&
               take_session(&text, line) && take_path(text, "exename=", line);
    default:
        return take_id(&text, " tid=", &line->tid) && take_session(&text, line) &&
               span_take(&text, "base=") && span_to_hex(span_take_word(&text), &line->address) &&
               take_path(text, "libname=", line);
    }
}

/* Lines of other kinds are those of later versions. */
static bool next_text_line(struct folder_file *file, struct task_line *line) {
    static const char *const words[] = {[LINE_TASK] = "TASK",
                                        [LINE_FORK] = "FORK",
                                        [LINE_SESSION] = "SESS",
                                        [LINE_DLOPEN] = "DLOP"};
    for (struct span text; file_next_line(file, &text);) {
        struct span word = span_take_word(&text);
        *line = (struct task_line){0};
        while (line->kind < COUNT_OF(words) && !span_is(word, words[line->kind]))
            line->kind++;
        bool is_known = line->kind < COUNT_OF(words);
        if (is_known && parse_fields(text, line))
            return true;
        if (is_known || !span_starts(text, "timestamp="))
            reader_report(file->reader, file_at_line(file, FINDING_CORRUPT),
                          "expected a task, a fork, a session or a dlopen");
    }
    return false;
}

static bool parse_message(struct cursor *cursor, const struct machine *machine,
                          struct task_line *line) {
    enum { MAGIC = 0xface, TASK = 3, FORK = 5, SESSION = 6 };
    uint64_t magic = machine_take(machine, cursor, 2);
    uint64_t type = machine_take(machine, cursor, 2);
    cursor_bytes(cursor, 4); /* a length, which leaves out the padding */
    *line = (struct task_line){.kind = LINE_TASK, .time_ns = machine_take(machine, cursor, 8)};
    line->pid = machine_take(machine, cursor, 4);
    line->tid = machine_take(machine, cursor, 4);
    if (type == FORK) {
        line->kind = LINE_FORK;
        line->parent_pid = line->pid;
        line->pid = line->tid;
    } else if (type == SESSION) {
        line->kind = LINE_SESSION;
        line->session = cursor_bytes(cursor, SESSION_DIGITS);
        cursor_bytes(cursor, 4);
        line->path = cursor_bytes(cursor, machine_take(machine, cursor, 4));
        cursor_bytes(cursor, -line->path.size % 8);
    }
    return !cursor->failed && magic == MAGIC &&
           (type == TASK || type == FORK || (type == SESSION && is_session(line->session)));
}

static bool next_message(struct task_file *tasks, struct task_line *line) {
    struct folder_file *file = &tasks->file;
    struct span bytes = input_peek(file->input, 2 * (size_t)PATH_MAX);
    struct cursor cursor = cursor_over(bytes);
    if (parse_message(&cursor, tasks->machine, line)) {
        input_consume(file->input, bytes.size - cursor.rest.size);
        return true;
    }
    if (bytes.size)
        reader_report(file->reader,
                      file_at_offset(file, cursor.failed ? FINDING_TRUNCATED : FINDING_CORRUPT),
                      "expected a task, a fork or a session; the rest is not read");
    return false;
}

bool task_file_next(struct task_file *tasks, struct task_line *line) {
    return tasks->is_binary ? next_message(tasks, line) : next_text_line(&tasks->file, line);
}
