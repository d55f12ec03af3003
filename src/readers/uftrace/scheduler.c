#include "readers/uftrace/scheduler.h"

#include <linux/perf_event.h>

/* Each record ends in a pid, a tid and a time. */
enum { HEADER_BYTES = 8, TRAILER_BYTES = 16 };

struct kernel_record {
    uint64_t size, type, flags;
    uint64_t tid, time_ns;
    uint64_t lost;
    struct span name;
};

enum outcome { RECORD_READ, FILE_ENDED, RECORD_CUT, RECORD_BAD };

static bool parse_body(struct span body, const struct machine *machine,
                       struct kernel_record *record) {
    if (body.size < TRAILER_BYTES)
        return false;
    struct cursor fields = cursor_over(span_first(body, body.size - TRAILER_BYTES));
    struct cursor trailer = cursor_over(span_after(body, body.size - TRAILER_BYTES + 4));
    record->tid = machine_take(machine, &trailer, 4);
    record->time_ns = machine_take(machine, &trailer, 8);
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        cursor_bytes(&fields, 8); /* the pids of the task and of its parent */
        record->tid = machine_take(machine, &fields, 4);
        cursor_bytes(&fields, 4);
        record->time_ns = machine_take(machine, &fields, 8);
    } else if (record->type == PERF_RECORD_COMM) {
        cursor_bytes(&fields, 4);
        record->tid = machine_take(machine, &fields, 4);
        record->name = span_first(fields.rest, TASK_NAME_BYTES);
    } else if (record->type == PERF_RECORD_LOST) {
        cursor_bytes(&fields, 8);
        record->lost = machine_take(machine, &fields, 8);
    }
    return !fields.failed;
}

static enum outcome peek_record(struct input *input, const struct machine *machine,
                                struct kernel_record *record) {
    struct cursor header = cursor_over(input_peek(input, HEADER_BYTES));
    if (!header.rest.size)
        return FILE_ENDED;
    *record = (struct kernel_record){.type = machine_take(machine, &header, 4)};
    record->flags = machine_take(machine, &header, 2);
    record->size = machine_take(machine, &header, 2);
    struct span bytes = input_peek(input, (size_t)record->size);
    if (header.failed || bytes.size < record->size)
        return RECORD_CUT;
    return parse_body(span_after(bytes, HEADER_BYTES), machine, record) ? RECORD_READ : RECORD_BAD;
}

void scheduler_name_tasks(struct recording *recording, struct folder_file *file) {
    struct kernel_record record;
    while (peek_record(file->input, &recording->info.machine, &record) == RECORD_READ) {
        struct task *task = record.name.size ? task_list_find(&recording->tasks, record.tid) : NULL;
        if (task && record.time_ns >= task->named_ns) {
            memset(task->name, 0, sizeof task->name);
            memcpy(task->name, record.name.data, record.name.size);
            task->named_ns = record.time_ns;
        }
        input_consume(file->input, (size_t)record.size);
    }
}

struct mark_kind {
    const char *name;
    uint64_t address; /* uftrace's id, whose decimal digits its text shows where addresses go */
};

/* With no name for a record that makes no mark. */
static struct mark_kind mark_kind_of(const struct kernel_record *record) {
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        if (!(record->flags & PERF_RECORD_MISC_SWITCH_OUT))
            return (struct mark_kind){"linux:sched-in", 0x200001};
        if (record->flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
            return (struct mark_kind){"linux:sched-out (pre-empted)", 0x200007};
        return (struct mark_kind){"linux:sched-out", 0x200002};
    case PERF_RECORD_FORK:
        return (struct mark_kind){"linux:task-new", 0x200004};
    case PERF_RECORD_EXIT:
        return (struct mark_kind){"linux:task-exit", 0x200005};
    case PERF_RECORD_COMM:
        return (struct mark_kind){"linux:task-name", 0x200006};
    default:
        return (struct mark_kind){NULL, 0};
    }
}

/* The kernel also tells of children that uftrace did not trace. They are left out. */
static void add_mark(struct recording *recording, const struct kernel_record *record) {
    struct tables *tables = recording->reader->tables;
    const struct task *task = task_list_find(&recording->tasks, record->tid);
    struct mark_kind kind = mark_kind_of(record);
    if (!task || !kind.name)
        return;
    struct interval valid;
    const struct change *state =
        task_list_state_at(&recording->tasks, task->pid, record->time_ns, &valid);
    struct frame frame = {.address = kind.address,
                          .function = tables_string(tables, span_of(kind.name)),
                          .flags = FRAME_HAS_ADDRESS};
    struct detail mark = {.type = TRACEMILL_MARK,
                          .thread = task_thread(task, state, tables),
                          .stack = tables_push(tables, &frame, NULL)};
    mark.flags = uftrace_mark_state(&mark);
    batch_add(recording->reader->batch, &mark, record->time_ns);
}

bool scheduler_read(struct recording *recording, struct folder_file *file) {
    struct reader *reader = recording->reader;
    while (!batch_is_full(reader->batch)) {
        struct kernel_record record;
        enum outcome outcome = peek_record(file->input, &recording->info.machine, &record);
        if (outcome == RECORD_CUT)
            reader_report(reader, file_at_offset(file, FINDING_TRUNCATED),
                          "the file ends inside a record");
        else if (outcome == RECORD_BAD)
            reader_report(reader, file_at_offset(file, FINDING_CORRUPT),
                          "the record is too short for its type; the rest is not read");
        if (outcome != RECORD_READ)
            return folder_file_close(file);
        if (record.lost)
            reader_report(reader,
                          finding_during(file_at_offset(file, FINDING_GAP), record.time_ns, 0),
                          "the kernel lost %s of the scheduler, so off-CPU time may be wrong",
                          say_count(record.lost, "record").text);
        add_mark(recording, &record);
        input_consume(file->input, (size_t)record.size);
    }
    return true;
}
