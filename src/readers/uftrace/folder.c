/*
 * The folder that `uftrace record` writes: see formats/uftrace.md. What its processes mapped comes
 * first, and then its files of records one after another, so that only one of them is open.
 */
#include <inttypes.h>

#include "readers/formats.h"
#include "readers/uftrace/records.h"
#include "readers/uftrace/scheduler.h"

struct folder_reader {
    struct recording recording;
    struct task_records records;
    struct folder_file scheduler_file;
    number_list cpus;
    size_t changes_done, tasks_done, cpus_done;
    size_t tasks_without_file;
};

/* uftrace writes `info` last, so if it was killed, task.txt stands for the folder. */
static bool recognise(struct span head) {
    return span_equal(span_first(head, sizeof INFO_MAGIC),
                      (struct span){INFO_MAGIC, sizeof INFO_MAGIC}) ||
           span_starts(head, "SESS timestamp=");
}

static bool open_cpu(struct folder_reader *folder, uint64_t cpu) {
    return folder_file_open(&folder->scheduler_file, folder->recording.reader,
                            "perf-cpu%" PRIu64 ".dat", cpu);
}

static bool name_tasks(struct folder_reader *folder) {
    VECTOR_EACH (cpu, &folder->cpus) {
        if (!open_cpu(folder, *cpu))
            return false;
        if (folder->scheduler_file.input)
            scheduler_name_tasks(&folder->recording, &folder->scheduler_file);
        if (!folder_file_close(&folder->scheduler_file))
            return false;
    }
    return true;
}

static bool open_folder(struct reader *reader) {
    struct folder_reader *folder = reader->state;
    if (!reader->folder)
        return fail(reader->error, TRACEMILL_USAGE,
                    "%s: is one file of uftrace's folder, and a pipe does not bring the others; "
                    "name the folder",
                    reader->input->name);
    folder->records.recording = &folder->recording;
    if (!uftrace_read(&folder->recording, reader) ||
        !folder_list_numbered(reader, "perf-cpu", &folder->cpus))
        return false;
    if (folder->recording.info.features & FEATURE_KERNEL)
        reader_remark(reader, "kernel",
                      "the kernel's functions and events are not read; `uftrace dump` has them");
    return name_tasks(folder);
}

static void announce(struct reader *reader, const struct change *change) {
    struct folder_reader *folder = reader->state;
    const struct task *leader = task_list_find(&folder->recording.tasks, change->pid);
    const struct task unlisted = {.tid = change->pid, .pid = change->pid};
    const struct thread *thread = task_thread(
        leader && leader->pid == change->pid ? leader : &unlisted, change, reader->tables);
    if (change->kind == CHANGE_FORK) {
        struct detail fork = {
            .type = TRACEMILL_FORK, .thread = thread, .parent_pid = change->parent_pid};
        batch_add(reader->batch, &fork, change->time_ns);
    } else if (change->is_exec) {
        batch_add(reader->batch, &(struct detail){.type = TRACEMILL_EXEC, .thread = thread},
                  change->time_ns);
    }
    VECTOR_EACH (placement, &change->placements) {
        struct detail load = {.type = TRACEMILL_LOAD,
                              .thread = thread,
                              .mapping = placement_mapping(placement, reader->tables)};
        batch_add(reader->batch, &load, change->time_ns);
    }
}

static bool open_next_task(struct folder_reader *folder) {
    if (!task_records_open(&folder->records,
                           pool_at(&folder->recording.tasks.tasks, ++folder->tasks_done)))
        return false;
    folder->tasks_without_file += !folder->records.file.input;
    return true;
}

static bool finish(struct reader *reader) {
    struct folder_reader *folder = reader->state;
    if (folder->tasks_without_file)
        reader_remark(reader, "tasks_without_file",
                      "the folder has no TID.dat for %s: no call was traced there, or the file is "
                      "lost",
                      say_count(folder->tasks_without_file, "thread").text);
    return reader->done = true;
}

static bool advance(struct reader *reader) {
    struct folder_reader *folder = reader->state;
    const struct task_list *tasks = &folder->recording.tasks;
    if (folder->changes_done < tasks->changes.count) {
        announce(reader, &tasks->changes.items[folder->changes_done++]);
        return true;
    }
    if (folder->records.file.input)
        return task_records_read(&folder->records);
    if (folder->tasks_done < pool_count(&tasks->tasks))
        return open_next_task(folder);
    if (folder->scheduler_file.input)
        return scheduler_read(&folder->recording, &folder->scheduler_file);
    if (folder->cpus_done < folder->cpus.count)
        return open_cpu(folder, folder->cpus.items[folder->cpus_done++]);
    return finish(reader);
}

static bool read_batch(struct reader *reader) {
    while (!reader->done && !batch_is_full(reader->batch)) {
        if (!advance(reader) || !memory_check(reader->error))
            return false;
    }
    return true;
}

static void release(void *state) {
    struct folder_reader *folder = state;
    task_records_free(&folder->records);
    folder_file_free(&folder->scheduler_file);
    VECTOR_FREE(&folder->cpus);
    uftrace_free(&folder->recording);
}

const struct reader_format uftrace_folder_reader = {
    .name = "uftrace-data",
    .description = "the folder of uftrace record",
    .state_size = sizeof(struct folder_reader),
    .recognise = recognise,
    .key_file = "info",
    .open = open_folder,
    .read = read_batch,
    .release = release,
};
