#include "readers/perf/tasks.h"

enum { LOWEST_PROGRAM = 0x400000, MOST_ANCESTORS = 64 };

struct task {
    uint64_t tid;
    uint64_t pid, parent; /* each plus 1, so that 0 is unknown */
    const char *name;
};

/* The code of a file, as one process last mapped it; or with the pid UNKNOWN, as all did. */
struct mapped_file {
    struct file_key {
        const char *path;
        uint64_t pid;
    } key;
    const char *build_id;
    uint64_t offset, size;
    bool is_ambiguous;
};

static struct task *task_of(struct perf_tasks *tasks, uint64_t tid) {
    return tid == UNKNOWN ? NULL : POOL_ENTRY(&tasks->by_tid, struct task, tid);
}

static const struct task *find_task(const struct perf_tasks *tasks, uint64_t tid) {
    return pool_find(&tasks->by_tid, &tid, sizeof tid);
}

static struct mapped_file *file_of(struct perf_tasks *tasks, struct span path, uint64_t pid) {
    struct file_key key = {pool_add_text(&tasks->texts, path), pid};
    return POOL_ENTRY(&tasks->files, struct mapped_file, key);
}

static void note_build(struct perf_tasks *tasks, struct span path, struct span build_id) {
    struct mapped_file *file = file_of(tasks, path, UNKNOWN);
    const char *id = pool_add_text(&tasks->texts, build_id);
    if (!file)
        return;
    file->is_ambiguous |= file->build_id && file->build_id != id;
    file->build_id = file->is_ambiguous ? NULL : id;
}

static void announce(struct perf_tasks *tasks, struct reader *reader, struct detail change,
                     uint64_t pid, uint64_t time_ns) {
    change.thread = tables_thread(reader->tables, &(struct thread){.pid = pid, .tid = UNKNOWN});
    processes_announce(&tasks->processes, reader->batch, &change, time_ns);
}

static bool take_mapping(struct perf_tasks *tasks, struct reader *reader, struct span text,
                         uint64_t time_ns) {
    struct perf_mapping map;
    if (!perf_parse_mapping(text, &map))
        return false;
    if (map.is_code && map.build_id.size)
        note_build(tasks, map.path, map.build_id);
    const struct mapped_file *shared = map.is_code ? file_of(tasks, map.path, UNKNOWN) : NULL;
    struct mapped_file *own = shared ? file_of(tasks, map.path, map.pid) : NULL;
    if (!own)
        return true;
    bool is_kernels = map.pid == UNKNOWN; /* its offset is an address */
    own->build_id =
        map.build_id.size ? pool_add_text(&tasks->texts, map.build_id) : shared->build_id;
    own->offset = map.offset;
    own->size = is_kernels ? 0 : map.size;
    struct mapping mapping = {map.address, map.size, map.offset,
                              tables_module(reader->tables, map.path, pool_span(own->build_id)),
                              MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE |
                                  (is_kernels ? 0U : MAPPING_HAS_OFFSET)};
    announce(
        tasks, reader,
        (struct detail){.type = TRACEMILL_LOAD, .mapping = tables_mapping(reader->tables, mapping)},
        map.pid, time_ns);
    return true;
}

/* ": NAME:PID/TID", or " exec: NAME:PID/TID" */
static bool take_name(struct perf_tasks *tasks, struct reader *reader, struct span text,
                      uint64_t time_ns) {
    bool is_exec = span_take(&text, " exec");
    struct span name;
    uint64_t pid = 0;
    uint64_t tid = 0;
    if (!span_take(&text, ": ") || !span_split_last(text, ":", &name, &text) ||
        !perf_take_ids(&text, "/", &pid, &tid))
        return false;
    struct task *task = task_of(tasks, tid);
    if (task)
        *task = (struct task){tid, pid + 1, is_exec ? 0 : task->parent,
                              pool_add_text(&tasks->texts, name)};
    if (is_exec)
        announce(tasks, reader, (struct detail){.type = TRACEMILL_EXEC}, pid, time_ns);
    return true;
}

/* "(PID:TID):(PARENT_PID:PARENT_TID)" */
static bool take_fork(struct perf_tasks *tasks, struct reader *reader, struct span text,
                      uint64_t time_ns) {
    uint64_t ids[4];
    if (!span_take(&text, "(") || !perf_take_ids(&text, ":", &ids[0], &ids[1]) ||
        !span_take(&text, "):(") || !perf_take_ids(&text, ":", &ids[2], &ids[3]))
        return false;
    struct task *task = task_of(tasks, ids[1]);
    bool is_process =
        ids[0] != ids[2] && ids[0] == ids[1] && ids[0] != UNKNOWN && ids[2] != UNKNOWN;
    if (task)
        *task = (struct task){ids[1], ids[0] + 1, is_process ? ids[2] + 1 : 0, NULL};
    if (is_process)
        announce(tasks, reader, (struct detail){.type = TRACEMILL_FORK, .parent_pid = ids[2]},
                 ids[0], time_ns);
    return true;
}

static bool take_loss(struct reader *reader, struct span text, uint64_t time_ns) {
    struct finding gap = finding_during(at_line(FINDING_GAP, reader->lines.number), time_ns, 0);
    if (!span_take(&text, " lost ") || !span_to_decimal(text, &gap.missing))
        return false;
    if (gap.missing)
        reader_report(reader, gap,
                      "%s missing: perf's buffer was full; `perf record -m` sets its size",
                      say_count(gap.missing, "sample").text);
    return true;
}

bool perf_take_record(struct perf_tasks *tasks, struct reader *reader,
                      const struct perf_header *header) {
    struct span text = span_after(header->rest, strlen("PERF_RECORD_"));
    bool is_read = true;
    if (span_take(&text, "MMAP2") || span_take(&text, "MMAP"))
        is_read = take_mapping(tasks, reader, text, header->time_ns);
    else if (span_take(&text, "COMM"))
        is_read = take_name(tasks, reader, text, header->time_ns);
    else if (span_take(&text, "FORK"))
        is_read = take_fork(tasks, reader, text, header->time_ns);
    else if (!span_starts(text, "LOST_") && span_take(&text, "LOST"))
        is_read = take_loss(reader, text, header->time_ns);
    if (!is_read)
        reader_report(reader, at_bad_line(reader),
                      "this PERF_RECORD does not have the fields of its kind");
    return pool_count(&tasks->by_tid) + pool_count(&tasks->files) <= MAX_TASKS_AND_FILES ||
           reader_refuse(reader, "threads and mapped files", MAX_TASKS_AND_FILES);
}

static uint64_t known_pid(const struct perf_tasks *tasks, const struct perf_header *header) {
    const struct task *task = header->pid == UNKNOWN ? find_task(tasks, header->tid) : NULL;
    return task ? task->pid - 1 : header->pid;
}

uint64_t perf_pid(const struct perf_tasks *tasks, const struct perf_header *header) {
    uint64_t pid = known_pid(tasks, header);
    return pid != UNKNOWN ? pid : header->tid;
}

const struct thread *perf_thread(struct perf_tasks *tasks, struct tables *tables,
                                 const struct perf_header *header) {
    struct thread thread = {known_pid(tasks, header), header->tid,
                            .name = tables_string(tables, header->name)};
    bool leads = thread.pid == thread.tid && thread.pid != UNKNOWN;
    struct task *named = leads && pool_count(&tasks->by_tid) < MAX_TASKS_AND_FILES
                             ? task_of(tasks, thread.tid)
                             : NULL;
    if (named && !span_equal(pool_span(named->name), header->name))
        named->name = pool_add_text(&tasks->texts, header->name);
    const struct task *leader = leads ? named : find_task(tasks, thread.pid);
    thread.process = tables_string(tables, pool_span(leader ? leader->name : NULL));
    return tables_thread(tables, &thread);
}

/* A process has its parent's files until it runs another program. */
static const struct mapped_file *find_file(const struct perf_tasks *tasks, struct span path,
                                           uint64_t pid) {
    struct file_key key = {pool_find(&tasks->texts, path.data, path.size), pid};
    for (size_t tries = 0; key.path && tries < MOST_ANCESTORS; tries++) {
        const struct mapped_file *file = pool_find(&tasks->files, &key, sizeof key);
        const struct task *task = find_task(tasks, key.pid);
        if (file || key.pid == UNKNOWN)
            return file;
        key.pid = task ? task->parent - 1 : UNKNOWN;
    }
    return NULL;
}

/* Of the kernel and of code that a program made, perf always prints addresses. */
static bool may_be_offset(const struct perf_tasks *tasks, struct span module, uint64_t place,
                          const struct mapped_file *file) {
    if (file && file->size)
        return place - file->offset < file->size;
    if (place > UINT32_MAX || span_ends(module, ".map") || span_contains(module, "vmlinux") ||
        span_starts(module, "[k"))
        return false;
    return tasks->prints_offsets || place < LOWEST_PROGRAM;
}

void perf_place(struct perf_tasks *tasks, struct tables *tables, const struct perf_symbol *symbol,
                struct perf_spot spot, struct frame *frame) {
    frame->address = spot.place;
    frame->flags |= FRAME_HAS_ADDRESS;
    if (symbol->has_module && !symbol->module)
        return;
    struct span module = pool_span(symbol->module);
    const struct mapping *mapping = processes_bind(&tasks->processes, tables, spot.pid, spot.place);
    const struct mapped_file *file = module.size ? find_file(tasks, module, spot.pid) : NULL;
    bool is_mapped = mapping && mapping->module &&
                     (!symbol->has_module || mapping->module->path == symbol->module);
    bool is_offset =
        module.size && spot.is_in_chain && may_be_offset(tasks, module, spot.place, file);
    /* A large program at a fixed address has offsets that are addresses in it too. */
    tasks->prints_offsets |= is_offset && !is_mapped && file && file->size;
    if (is_mapped && !(is_offset && tasks->prints_offsets)) {
        frame->mapping = mapping;
        return;
    }
    struct mapping unplaced = {
        .module = tables_module(tables, module, pool_span(file ? file->build_id : NULL))};
    if (is_offset) {
        frame->flags ^= FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET;
        unplaced.flags = MAPPING_HAS_OFFSET | (file && file->size ? MAPPING_HAS_SIZE : 0U);
        unplaced.offset = file && file->size ? file->offset : 0;
        unplaced.size = file ? file->size : 0;
    }
    frame->mapping = tables_mapping(tables, unplaced);
}

void perf_tasks_free(struct perf_tasks *tasks) {
    processes_free(&tasks->processes);
    pool_free(&tasks->texts);
    pool_free(&tasks->by_tid);
    pool_free(&tasks->files);
}
