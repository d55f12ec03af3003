/* ELF core files: a load for each mapping of code, and a sample for each thread. */
#include <stdio.h>

#include "readers/core/stacks.h"
#include "readers/formats.h"

struct core {
    struct core_file file;
    struct core_process process;
    struct core_mappings mappings;
    struct core_stacks stacks;
    size_t loads_given, threads_given;
};

/* The signals that dump a core, by Linux's usual numbers. */
static const struct fatal_signal {
    const char *name;
    unsigned number;
    bool is_universal; /* Alpha, MIPS, PA-RISC and SPARC have that number too */
} fatal_signals[] = {
    {"SIGQUIT", 3, true},   {"SIGILL", 4, true},   {"SIGTRAP", 5, true},  {"SIGABRT", 6, true},
    {"SIGBUS", 7, false},   {"SIGFPE", 8, true},   {"SIGSEGV", 11, true}, {"SIGXCPU", 24, false},
    {"SIGXFSZ", 25, false}, {"SIGSYS", 31, false},
};

static bool has_usual_signals(unsigned machine) {
    return machine != EM_ALPHA && machine != EM_MIPS && machine != EM_PARISC &&
           machine != EM_SPARC && machine != EM_SPARC32PLUS && machine != EM_SPARCV9;
}

struct signal_name {
    char text[16];
};

/* Empty if the process did not crash. A debugger states the signal by which it stopped it. */
static struct signal_name name_fatal_signal(const struct core *core) {
    const struct core_process *process = &core->process;
    struct signal_name name = {{0}};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (fatal_signals[i].number == process->signal &&
            (fatal_signals[i].is_universal || has_usual_signals(core->file.header.machine)))
            snprintf(name.text, sizeof name.text, "%s", fatal_signals[i].name);
    if (process->is_from_debugger)
        return strcmp(name.text, "SIGTRAP") ? name : (struct signal_name){{0}};
    if (process->signal && !name.text[0])
        snprintf(name.text, sizeof name.text, "SIG%u", process->signal);
    return name;
}

static bool recognise(struct span head) {
    struct cursor cursor = cursor_over(head);
    return elf_take_header(&cursor).type == ET_CORE;
}

static void report_cut(struct reader *reader) {
    const struct core *core = reader->state;
    const struct core_file *file = &core->file;
    bool has_all_notes = core->process.threads.count;
    VECTOR_EACH (notes, &file->notes)
        has_all_notes &= saturating_add(notes->offset, notes->file_size) <= file->size;
    if (has_all_notes)
        reader_report(reader, at_offset(FINDING_TRUNCATED, file->size),
                      "the core lacks its last %s; stacks and build IDs that lay there are lost",
                      say_count(file->stated_size - file->size, "byte").text);
    else
        reader_report(reader, at_offset(FINDING_TRUNCATED, file->size),
                      "the core ends before its list of threads does, so threads may be lost");
}

static bool check_reads(struct reader *reader) {
    const struct core *core = reader->state;
    if (core->file.failure.status)
        *reader->error = core->file.failure;
    return !core->file.failure.status;
}

static bool open_core(struct reader *reader) {
    struct core *core = reader->state;
    struct core_process *process = &core->process;
    core->mappings = (struct core_mappings){&core->file, process, .reader = reader};
    if (!core_file_open(&core->file, reader) || !core_process_read(process, &core->file, reader) ||
        !check_reads(reader))
        return false;
    if (core->file.stated_size > core->file.size)
        report_cut(reader);
    if (!process->threads.count && !reader->finding_count)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: a core file with no thread as Linux writes them; GDB's `thread apply all "
                    "bt` may give a dump that can be read",
                    reader->input->name);
    if (process->pid == UNKNOWN && process->threads.count)
        process->pid = process->threads.items[0].tid;
    if (!core_mappings_find(&core->mappings))
        return false;
    core_stacks_open(&core->stacks, &core->mappings);
    return true;
}

/* Returns whether the process crashed. */
static bool add_crash(struct reader *reader, const struct thread *thread) {
    struct signal_name name = name_fatal_signal(reader->state);
    char ending[sizeof "signal " + sizeof name.text];
    if (!name.text[0])
        return false;
    struct detail signal = {.type = TRACEMILL_SIGNAL,
                            .thread = thread,
                            .signal = tables_string(reader->tables, span_of(name.text))};
    batch_add(reader->batch, &signal, UNKNOWN);
    snprintf(ending, sizeof ending, "signal %s", name.text);
    batch_note(reader->batch, span_of(NOTE_ENDED), span_of(ending));
    return true;
}

static bool add_thread(struct reader *reader, size_t index) {
    struct core *core = reader->state;
    const struct core_process *process = &core->process;
    const struct core_thread *thread = &process->threads.items[index];
    struct thread who = {process->pid, thread->tid,
                         .process = tables_string(reader->tables, span_of(process->name))};
    struct detail sample = {.type = TRACEMILL_SAMPLE,
                            .thread = tables_thread(reader->tables, &who)};
    if (!index && add_crash(reader, sample.thread))
        sample.flags = DETAIL_CRASHED;
    if (!core_stacks_take(&core->stacks, thread, &sample))
        return false;
    batch_add(reader->batch, &sample, UNKNOWN);
    return true;
}

static bool read_core(struct reader *reader) {
    struct core *core = reader->state;
    while (!reader->done && !reader_pause(reader)) {
        if (core->loads_given < core->mappings.all.count)
            core_stacks_load(&core->stacks, &core->mappings.all.items[core->loads_given++]);
        else if (core->threads_given == core->process.threads.count)
            reader->done = true;
        else if (!add_thread(reader, core->threads_given++))
            return false;
    }
    if (reader->done)
        loaded_code_warn(&core->stacks.loaded, reader->input->name);
    return check_reads(reader);
}

static void release(void *state) {
    struct core *core = state;
    core_stacks_free(&core->stacks);
    core_mappings_free(&core->mappings);
    core_process_free(&core->process);
    core_file_close(&core->file);
}

const struct reader_format core_reader = {
    .name = "core",
    .description = "an ELF core file, from Linux, GDB or QEMU",
    .state_size = sizeof(struct core),
    .recognise = recognise,
    .open = open_core,
    .read = read_core,
    .release = release,
};
