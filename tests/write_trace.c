/*
 * usage: write-trace OUTPUT < SCRIPT
 *
 * Writes a trace through the public API, for tests that need events which no reader gives. Each
 * line of the script is a type, then KEY=VALUE words. `frame` starts a frame, and `measure` takes
 * NAME:UNIT:NUMBER. A line of the type `gap` has `time`, `period` for its length, and `count`.
 * A sample's wait is `wait=KIND`, `object` and `holder`. In a text, `~` stands for a blank.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracemill/tracemill.h>

enum { MOST_ITEMS = 8 };

struct draft {
    tracemill_writer *writer;
    tracemill_event *event;
    tracemill_frame *frame;
    tracemill_measurement measurements[MOST_ITEMS];
    const char *labels[2 * MOST_ITEMS];
};

static bool set_number(const struct draft *draft, const char *key, const char *value) {
    tracemill_event *event = draft->event;
    tracemill_frame *frame = draft->frame;
    const struct {
        const char *key;
        uint64_t *member;
    } numbers[] = {{"time", &event->time_ns},
                   {"period", &event->period_ns},
                   {"count", &event->count},
                   {"pid", &event->pid},
                   {"tid", &event->tid},
                   {"cpu", &event->cpu},
                   {"size", &event->size},
                   {"depth", &event->depth},
                   {"parent", &event->parent_pid},
                   {"holder", &event->holder},
                   {"address", frame ? &frame->address : &event->address},
                   {"offset", frame ? &frame->offset : &event->offset},
                   {"line", frame ? &frame->line : NULL}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i].member && !strcmp(key, numbers[i].key)) {
            *numbers[i].member = strtoull(value, NULL, 0);
            return true;
        }
    }
    return false;
}

static bool set_text(const struct draft *draft, const char *key, char *value) {
    tracemill_event *event = draft->event;
    tracemill_frame *frame = draft->frame;
    const struct {
        const char *key;
        const char **member;
    } texts[] = {{"process", &event->process},
                 {"thread", &event->thread},
                 {"text", &event->text},
                 {"object", &event->wait_object},
                 {"build", frame ? &frame->build_id : &event->build_id},
                 {"function", frame ? &frame->function : NULL},
                 {"module", frame ? &frame->module_path : NULL},
                 {"file", frame ? &frame->file : NULL}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (texts[i].member && !strcmp(key, texts[i].key)) {
            for (char *blank = value; (blank = strchr(blank, '~'));)
                *blank = ' ';
            *texts[i].member = value;
            return true;
        }
    }
    return false;
}

static tracemill_wait_kind wait_named(const char *name) {
    static const char *const kinds[] = {"lock",  "condition", "sleep", "poll", "read",
                                        "write", "disk",      "child", "other"};
    unsigned kind = 0;
    while (kind < sizeof kinds / sizeof *kinds && strcmp(kinds[kind], name) != 0)
        kind++;
    return TRACEMILL_WAIT_LOCK + kind;
}

static bool take_word(struct draft *draft, char *value) {
    tracemill_event *event = draft->event;
    const char *key = strsep(&value, "=");
    if (!strcmp(key, "frame")) {
        draft->frame = tracemill_writer_frame(draft->writer);
    } else if (!strcmp(key, "partial")) {
        event->partial = true;
    } else if (!strcmp(key, "crashed")) {
        event->crashed = true;
    } else if (!strcmp(key, "queued")) {
        event->queued = true;
    } else if (!strcmp(key, "wait") && value) {
        event->wait = wait_named(value);
    } else if (!strcmp(key, "running") || !strcmp(key, "waiting")) {
        event->state = key[0] == 'r' ? TRACEMILL_RUNNING : TRACEMILL_WAITING;
    } else if (!strcmp(key, "measure") && event->measurement_count < MOST_ITEMS) {
        tracemill_measurement *measurement = &draft->measurements[event->measurement_count++];
        measurement->name = strsep(&value, ":");
        measurement->unit = strsep(&value, ":");
        measurement->value = value ? strtoll(value, NULL, 0) : 0;
    } else if (!strcmp(key, "label") && event->label_count < MOST_ITEMS) {
        draft->labels[event->label_count++] = strsep(&value, ":");
        draft->labels[event->label_count++] = value;
    } else {
        return value && (set_number(draft, key, value) || set_text(draft, key, value));
    }
    return true;
}

static bool take_line(tracemill_writer *writer, char *line, tracemill_error *error) {
    static const char *const types[] = {"sample", "load",   "unload",  "entry", "exit", "mark",
                                        "step",   "signal", "counter", "fork",  "exec"};
    const char *name = strtok(line, " \n");
    if (!name)
        return true;
    unsigned type = 0;
    while (type < sizeof types / sizeof *types && strcmp(types[type], name) != 0)
        type++;
    struct draft draft = {.writer = writer, .event = tracemill_writer_event(writer, type)};
    draft.event->measurements = draft.measurements;
    draft.event->labels = draft.labels;
    for (char *word; (word = strtok(NULL, " \n"));) {
        if (!take_word(&draft, word)) {
            snprintf(error->message, sizeof error->message, "cannot take %s", word);
            return false;
        }
    }
    const tracemill_event *event = draft.event;
    return strcmp(name, "gap") != 0 ? tracemill_writer_add(writer, error)
                                    : tracemill_writer_gap(writer, event->time_ns, event->period_ns,
                                                           event->count, error);
}

int main(int argc, char **argv) {
    tracemill_error error = {0};
    tracemill_writer *writer = argc == 2 ? tracemill_writer_open(argv[1], NULL, &error) : NULL;
    bool written = writer;
    for (char line[4096]; written && fgets(line, sizeof line, stdin);)
        written = take_line(writer, line, &error);
    written = written && tracemill_writer_finish(writer, &error);
    tracemill_writer_close(writer);
    if (!written)
        fprintf(stderr, "%s\n", error.message);
    return !written;
}
