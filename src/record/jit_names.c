#include "record/jit_names.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "live/process.h"
#include "model/stack_map.h"
#include "pipeline/trace.h"
#include "readers/modules/jit.h"

struct process_map {
    uint64_t pid;
    char name[32];
    int folder; /* the process's own /tmp, which may outlive it */
    uid_t owner;
    time_t start;

    uint64_t round;
    struct stat read_as;
    struct symbol_file symbols;
    struct pool unnamed; /* addresses */
};

static time_t start_of(pid_t pid) {
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    uint64_t ticks = thread_stat(pid, STAT_START_TICKS);
    return time(NULL) - uptime.tv_sec + (time_t)(ticks / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* One that has ended already is taken to have been like us. */
static void locate(struct process_map *map, time_t recording_start) {
    pid_t pid = (pid_t)map->pid;
    pid_t own_pid = thread_own_id(pid);
    map->owner = (uid_t)thread_number(pid, "status", "Uid", 10);
    map->start = start_of(pid);
    map->folder = open(thread_path(pid, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (map->folder < 0 || !own_pid) {
        own_pid = pid;
        map->owner = geteuid();
        map->start = recording_start;
    }
    if (map->folder < 0)
        map->folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    snprintf(map->name, sizeof map->name, "perf-%d.map", own_pid);
}

/* Anyone may write to /tmp, and an earlier process may have had that id. */
static bool is_of_process(const struct process_map *map, const struct stat *file) {
    enum { CLOCK_SLACK = 2 };
    return S_ISREG(file->st_mode) && (file->st_uid == map->owner || !file->st_uid) &&
           file->st_mtime + CLOCK_SLACK >= map->start;
}

static void read_if_changed(struct process_map *map) {
    int fd = openat(map->folder, map->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat file;
    if (fd < 0)
        return;
    if (fstat(fd, &file) || !is_of_process(map, &file) ||
        (file.st_size == map->read_as.st_size && file.st_mtime == map->read_as.st_mtime)) {
        close(fd);
        return;
    }
    tracemill_error ignored = {0};
    symbol_file_free(&map->symbols);
    map->symbols = (struct symbol_file){0};
    jit_map_read(&map->symbols, input_adopt(fd, map->name, &ignored));
    map->read_as = file;
}

static const char *name_in(const struct process_map *map, uint64_t address) {
    const struct function_range *function =
        map->symbols.tables.count ? table_find(map->symbols.tables.items, address) : NULL;
    return function ? function->name : NULL;
}

const char *jit_name(struct jit_names *names, pid_t pid, uint64_t address) {
    uint64_t key = (uint64_t)pid;
    struct process_map *map = POOL_ENTRY(&names->by_pid, struct process_map, key);
    if (!map)
        return NULL;
    if (!map->name[0])
        locate(map, names->start);
    if (map->round != names->round)
        read_if_changed(map);
    map->round = names->round;
    const char *name = name_in(map, address);
    if (!name)
        pool_add(&map->unnamed, &address, sizeof address, 0);
    return name;
}

pid_t jit_names_find_late(struct jit_names *names) {
    jit_names_refresh(names);
    for (size_t id = 1; id <= pool_count(&names->by_pid); id++) {
        struct process_map *map = pool_at(&names->by_pid, id);
        if (pool_count(&map->unnamed))
            read_if_changed(map);
        for (size_t each = 1; each <= pool_count(&map->unnamed); each++)
            if (name_in(map, *(const uint64_t *)pool_at(&map->unnamed, each)))
                return (pid_t)map->pid;
    }
    return 0;
}

struct renaming {
    struct jit_names *names;
    struct tables *tables;
    uint64_t pid;
};

/* Such a frame's module is named for its process, so a result holds for all who share the stack. */
static const void *rename_frame(void *context, const struct stack *stack, const void *caller) {
    const struct renaming *renaming = context;
    struct frame frame = *stack->frame;
    if (!frame.function && frame_module(&frame) && is_jit_module(frame_module(&frame)))
        frame.function = tables_function(
            renaming->tables,
            span_of(jit_name(renaming->names, (pid_t)renaming->pid, frame.address)));
    return tables_push(renaming->tables, &frame, caller);
}

static bool copy_renamed(struct jit_names *names, struct trace *trace, struct sink *sink,
                         tracemill_error *error) {
    struct stack_map stacks = {0};
    bool is_written = sink_open(sink, sink_formats[0]);
    for (const struct batch *read; is_written && (read = trace_read(trace, error));) {
        struct batch batch = *read;
        VECTOR_EACH (event, &batch.events) {
            struct detail detail = *event->detail;
            struct renaming renaming = {names, batch.tables, pid_of(&detail)};
            detail.stack =
                stack_map_apply(&stacks, batch.tables, detail.stack, rename_frame, &renaming);
            batch_change_detail(&batch, event, &detail);
        }
        is_written = sink_write(sink, &batch);
    }
    stack_map_free(&stacks);
    return !error->status && ((is_written && sink_finish(sink)) || sink_check(sink, error));
}

bool jit_names_add_late(struct jit_names *names, const char *path, tracemill_error *error) {
    struct trace_options options = {0};
    struct output output = {.fd = -1};
    struct sink sink = {.output = &output, .error = error, .title = ""};
    struct trace *trace = trace_open(&path, 1, &options, error);
    bool is_done =
        trace && output_open(&output, path, error) && copy_renamed(names, trace, &sink, error);
    sink_close(&sink);
    output_close(&output);
    trace_close(trace);
    return is_done;
}

void jit_names_free(struct jit_names *names) {
    for (size_t id = 1; id <= pool_count(&names->by_pid); id++) {
        struct process_map *map = pool_at(&names->by_pid, id);
        close(map->folder);
        symbol_file_free(&map->symbols);
        pool_free(&map->unnamed);
    }
    pool_free(&names->by_pid);
}
