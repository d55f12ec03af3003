#include "readers/uftrace/tasks.h"

#include "readers/uftrace/task_file.h"

enum { MAX_CHANGES = 1 << 20 };

struct moment {
    uint64_t time_ns;
    const struct change *change;
};

struct history {
    uint64_t pid;
    VECTOR(struct moment) moments;
};

static void add_task(struct task_list *list, uint64_t tid, uint64_t pid) {
    size_t count = pool_count(&list->tasks);
    struct task *task = count <= MAX_THREADS ? POOL_ENTRY(&list->tasks, struct task, tid) : NULL;
    if (task && (pid != UNKNOWN || pool_count(&list->tasks) > count))
        task->pid = pid;
}

static void take_line(struct task_list *list, const struct task_line *line) {
    if (line->kind == LINE_TASK) {
        add_task(list, line->tid, line->pid);
        return;
    }
    struct change change = {.kind = line->kind == LINE_FORK ? CHANGE_FORK : CHANGE_PROGRAM,
                            .time_ns = line->time_ns,
                            .pid = line->pid,
                            .parent_pid = line->parent_pid,
                            .order = list->changes.count,
                            .path = arena_keep(&list->arena, line->path),
                            .session = arena_keep(&list->arena, line->session)};
    if (!VECTOR_RESERVE(&list->changes, list->changes.count + 1))
        return;
    if (line->kind == LINE_DLOPEN) {
        const struct task *task = task_list_find(list, line->tid);
        struct traced_module *module = module_list_add(&list->modules, line->path, span_of(""));
        change.kind = CHANGE_DLOPEN;
        change.pid = task && task->pid != UNKNOWN ? task->pid : line->tid;
        if (module)
            VECTOR_PUSH(&change.placements, (struct placement){line->address, 0, module});
    } else {
        add_task(list, line->pid, line->pid);
    }
    list->changes.items[list->changes.count++] = change;
}

static bool read_task_file(struct task_list *list, struct reader *reader,
                           const struct machine *machine) {
    struct task_file tasks;
    bool is_open = task_file_open(&tasks, reader, machine);
    for (struct task_line line;
         is_open && list->changes.count <= MAX_CHANGES && task_file_next(&tasks, &line);)
        take_line(list, &line);
    return folder_file_close(&tasks.file) && is_open &&
           (list->changes.count <= MAX_CHANGES ||
            reader_refuse(reader, "forks, programs and dlopens", MAX_CHANGES));
}

/* A line of /proc/PID/maps, perhaps with "build-id:HEX" at its end. */
static bool take_mapping(struct task_list *list, struct change *program, struct span line) {
    enum { WORDS_BEFORE_PATH = 4 };
    uint64_t start = 0;
    uint64_t end = 0;
    if (!span_take_hex(&line, &start) || !span_take(&line, "-") || !span_take_hex(&line, &end) ||
        end < start)
        return false;
    for (size_t i = 0; i < WORDS_BEFORE_PATH; i++)
        span_take_word(&line);
    struct span build_id = span_of("");
    span_split_last(line, " build-id:", &line, &build_id);
    if (!line.size || span_starts(line, "["))
        return true;
    struct traced_module *module = module_list_add(&list->modules, line, build_id);
    struct placement *last = VECTOR_LAST(&program->placements);
    if (last && last->module == module && start >= last->address)
        last->size = end - last->address; /* early versions list each segment */
    else if (module)
        VECTOR_PUSH(&program->placements, (struct placement){start, end - start, module});
    return true;
}

static int compare_placements(const void *left, const void *right) {
    return COMPARE(((const struct placement *)left)->address,
                   ((const struct placement *)right)->address);
}

static bool read_map(struct task_list *list, struct reader *reader, struct change *program) {
    struct folder_file file = {0};
    bool is_open = folder_file_open(&file, reader, "sid-%.*s.map", SPAN_FORMAT(program->session));
    if (is_open && !file.input)
        file_report_missing(&file, "the calls of its program have no module or name");
    for (struct span line; file_next_line(&file, &line);) {
        if (!take_mapping(list, program, line))
            reader_report(reader, file_at_line(&file, FINDING_CORRUPT),
                          "expected a mapping, as in /proc/PID/maps");
    }
    VECTOR_SORT(&program->placements, compare_placements);
    return folder_file_close(&file) && is_open;
}

/* Only its symbols tell how far a library from dlopen reaches. */
static bool measure_library(struct task_list *list, struct reader *reader,
                            struct placement *library) {
    if (!traced_module_load(library->module, &list->modules, reader))
        return false;
    const struct traced_symbol *last = VECTOR_LAST(&library->module->symbols);
    if (last)
        library->size = MIN(saturating_add(last->address, last->size), UNKNOWN - library->address);
    return true;
}

static const struct change *state_in(const struct history *history, uint64_t time_ns,
                                     struct interval *valid) {
    /* A child may write its first records before uftrace hears of its fork. */
    size_t count = MAX(VECTOR_COUNT_UP_TO(&history->moments, time_ns), 1);
    const struct moment *moments = history->moments.items;
    valid->from = count > 1 ? moments[count - 1].time_ns : 0;
    valid->to = count < history->moments.count ? moments[count].time_ns : UNKNOWN;
    return moments[count - 1].change;
}

const struct change *task_list_state_at(const struct task_list *list, uint64_t pid,
                                        uint64_t time_ns, struct interval *valid) {
    const struct history *history = pool_find(&list->histories, &pid, sizeof pid);
    *valid = ALL_TIME;
    if (history && history->moments.count)
        return state_in(history, time_ns, valid);
    return list->program_count == 1 ? list->last_program : NULL;
}

/* Changes come here in the order of time. */
static void link_change(struct task_list *list, struct change *change) {
    struct history *history = POOL_ENTRY(&list->histories, struct history, change->pid);
    struct interval valid;
    if (!history)
        return;
    if (change->kind == CHANGE_PROGRAM) {
        change->is_exec = history->moments.count;
        change->program = list->last_program = change;
        list->program_count++;
    } else {
        uint64_t pid = change->kind == CHANGE_FORK ? change->parent_pid : change->pid;
        const struct change *before = task_list_state_at(list, pid, change->time_ns, &valid);
        change->program = before ? before->program : NULL;
        change->previous = before && before->kind == CHANGE_FORK ? before->previous : before;
    }
    VECTOR_PUSH(&history->moments, (struct moment){change->time_ns, change});
}

static int compare_changes(const void *left, const void *right) {
    const struct change *a = left;
    const struct change *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static bool read_changes(struct task_list *list, struct reader *reader) {
    size_t placements = 0;
    VECTOR_SORT(&list->changes, compare_changes);
    VECTOR_EACH (change, &list->changes) {
        link_change(list, change);
        if (change->kind == CHANGE_PROGRAM && !read_map(list, reader, change))
            return false;
        if (change->kind == CHANGE_DLOPEN && change->placements.count &&
            !measure_library(list, reader, change->placements.items))
            return false;
        placements += change->placements.count;
        if (placements > MAX_TASKS_AND_FILES)
            return reader_refuse(reader, "mappings", MAX_TASKS_AND_FILES);
    }
    return true;
}

bool task_list_read(struct task_list *list, struct reader *reader, const struct info *info) {
    uint64_t tid = 0;
    for (struct span tids = info_value(info, "taskinfo:tids"), item; take_item(&tids, ",", &item);)
        if (span_to_decimal(item, &tid) && tid <= UINT32_MAX)
            add_task(list, tid, UNKNOWN);
    number_list files = {0};
    bool is_read = read_task_file(list, reader, &info->machine) && read_changes(list, reader) &&
                   folder_list_numbered(reader, "", &files);
    VECTOR_EACH (number, &files)
        add_task(list, *number, UNKNOWN);
    VECTOR_FREE(&files);
    return is_read && (pool_count(&list->tasks) <= MAX_THREADS ||
                       reader_refuse(reader, "threads", MAX_THREADS));
}

const struct placement *state_placement_at(const struct change *state, uint64_t address) {
    for (; state; state = state->previous) {
        size_t count = VECTOR_COUNT_UP_TO(&state->placements, address);
        const struct placement *placement = count ? &state->placements.items[count - 1] : NULL;
        if (placement && address - placement->address < placement->size)
            return placement;
    }
    return NULL;
}

const struct thread *task_thread(const struct task *task, const struct change *state,
                                 struct tables *tables) {
    struct thread thread = {.pid = task->pid, .tid = task->tid};
    if (state && state->program)
        thread.process = tables_string(tables, path_file_name(state->program->path));
    thread.name = tables_string(tables, span_of(task->name));
    return tables_thread(tables, &thread);
}

const struct mapping *placement_mapping(const struct placement *placement, struct tables *tables) {
    if (!placement)
        return NULL;
    const struct traced_module *module = placement->module;
    struct mapping mapping = {
        .address = placement->address,
        .size = placement->size,
        .module = tables_module(tables, pool_span(module->path), module->stated_build_id),
        .flags = MAPPING_HAS_ADDRESS | MAPPING_IS_IMAGE | (placement->size ? MAPPING_HAS_SIZE : 0)};
    return tables_mapping(tables, mapping);
}

void task_list_free(struct task_list *list) {
    VECTOR_EACH (change, &list->changes)
        VECTOR_FREE(&change->placements);
    for (size_t id = 1; id <= pool_count(&list->histories); id++)
        VECTOR_FREE(&((struct history *)pool_at(&list->histories, id))->moments);
    VECTOR_FREE(&list->changes);
    pool_free(&list->tasks);
    pool_free(&list->histories);
    module_list_free(&list->modules);
    arena_free(&list->arena);
}
