#include "record/native/entry_writer.h"

#include "live/process.h"
#include "readers/modules/jit.h"
#include "record/native/runtimes.h"
#include "record/schedule.h"

#define KERNEL_FRAME "[kernel]"

static const struct frame *kernel_frame(struct entry_writer *writer,
                                        const struct unwound_frame *unwound) {
    struct tables *tables = &writer->recording->writer.tables;
    const struct symbol_table *table = running_kernel_symbols(&writer->kernel);
    const struct function_range *function =
        table ? table_find(table, unwound->address - (unwound->kind == UNWOUND_RETURN)) : NULL;
    struct frame frame = {.address = unwound->address,
                          .function =
                              function ? tables_string(tables, span_of(function->name)) : NULL,
                          .flags = FRAME_HAS_ADDRESS};
    frame.mapping =
        tables_unplaced(tables, tables_module(tables, span_of(KERNEL_MODULE), span_of("")));
    return tables_frame(tables, &frame);
}

static bool is_generated(const struct unwound_frame *unwound) {
    const struct code *code = code_of(unwound->code);
    return code && unwound->kind != UNWOUND_SIGNAL_FRAME &&
           (!code->path || (!code->image && span_starts(span_of(code->path), "/memfd:")));
}

static const struct frame *generated_frame(struct entry_writer *writer, pid_t pid,
                                           const struct unwound_frame *unwound) {
    struct tables *tables = &writer->recording->writer.tables;
    const struct code *code = code_of(unwound->code);
    const char *name = jit_name(&writer->recording->jit_names, pid,
                                unwound->address - (unwound->kind == UNWOUND_RETURN));
    struct mapping mapping = {code->address, code->size, 0, jit_module(tables, (uint64_t)pid),
                              MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    return tables_frame(tables, &(struct frame){.address = unwound->address,
                                                .function = tables_function(tables, span_of(name)),
                                                .mapping = tables_mapping(tables, mapping),
                                                .flags = FRAME_HAS_ADDRESS});
}

static enum go_boundary name_frames(struct entry_writer *writer, const struct entry *entry) {
    struct tables *tables = &writer->recording->writer.tables;
    enum go_boundary boundary = GO_ON;
    writer->frames.count = 0;
    if (!entry->sample.depth) {
        struct frame frame = {.function = tables_string(tables, span_of(KERNEL_FRAME))};
        VECTOR_PUSH(&writer->frames, tables_frame(tables, &frame));
    }
    for (size_t i = 0; i < entry->sample.depth && boundary == GO_ON; i++) {
        const struct unwound_frame *unwound = &entry->sample.frames[i];
        const struct stack *frames = NULL;
        if (i < entry->sample.kernel_frames)
            VECTOR_PUSH(&writer->frames, kernel_frame(writer, unwound));
        else if (is_generated(unwound))
            VECTOR_PUSH(&writer->frames, generated_frame(writer, entry->who.pid, unwound));
        else
            frames = live_symbolizer_called_frames(
                &writer->symbolizer, unwound, i + 1 < entry->sample.depth ? unwound + 1 : NULL);
        for (; frames; frames = frames->caller) {
            VECTOR_PUSH(&writer->frames, frames->frame);
            boundary = writer->recording->plan->pc_only ? GO_ON : go_boundary_at(frames->frame);
        }
    }
    return boundary;
}

static void set_wait(struct entry_writer *writer, struct entry_wait wait, struct detail *sample) {
    const char *object = NULL;
    if ((wait.kind == TRACEMILL_WAIT_CONDITION || wait.kind == TRACEMILL_WAIT_OTHER) &&
        wait.object.size &&
        waits_for_runtime_lock(writer->frames.items, writer->frames.count, &object)) {
        wait.kind = TRACEMILL_WAIT_LOCK;
        wait.object = object ? span_of(object) : wait.object;
    }
    detail_set_wait(sample, wait.kind,
                    tables_string(&writer->recording->writer.tables, wait.object),
                    wait.holder ? (uint64_t)wait.holder : UNKNOWN);
}

static void name_sample(struct entry_writer *writer, const struct entry *entry,
                        struct detail *sample) {
    enum go_boundary boundary = name_frames(writer, entry);
    sample->period_ns = writer->recording->plan->period_ns;
    sample->flags = entry->flags;
    if (boundary == GO_STACK_STARTS)
        sample->flags &= (uint16_t)~DETAIL_PARTIAL;
    if (boundary == GO_STACK_SWITCHES || writer->frames.count > MAX_STACK_DEPTH)
        sample->flags |= DETAIL_PARTIAL;
    /* Our own look may have taken its processor. And in the queue it did not run that code. */
    bool may_be_rescheduled = entry->sample.is_on_demand || entry->flags & DETAIL_QUEUED;
    size_t skipped = may_be_rescheduled && entry->sample.kernel_frames < writer->frames.count
                         ? frames_of_rescheduling(writer->frames.items, entry->sample.kernel_frames)
                         : 0;
    sample->stack =
        tables_stack_of(&writer->recording->writer.tables, writer->frames.items + skipped,
                        MIN(writer->frames.count - skipped, MAX_STACK_DEPTH));
    set_wait(writer, entry->sample.wait, sample);
}

static const struct thread *thread_of(struct tables *tables, const struct identity *who) {
    struct thread thread = {.pid = (uint64_t)who->pid, .tid = UNKNOWN};
    if (who->tid)
        thread = (struct thread){thread.pid, (uint64_t)who->tid,
                                 tables_string(tables, span_of(who->process)),
                                 tables_string(tables, span_of(who->name))};
    return who->pid ? tables_thread(tables, &thread) : NULL;
}

static void write_event(struct entry_writer *writer, const struct entry *entry) {
    struct trace_writer *trace = &writer->recording->writer;
    struct detail detail = {.type = entry->type, .thread = thread_of(&trace->tables, &entry->who)};
    if (entry->type == TRACEMILL_SAMPLE) {
        name_sample(writer, entry, &detail);
    } else if (entry->type == TRACEMILL_FORK) {
        detail.parent_pid = (uint64_t)entry->number;
    } else if (is_load_or_unload(&detail)) {
        detail.mapping = mapping_of_code(&trace->tables, entry->code);
    }
    batch_add_event(&trace->batch, tables_detail(&trace->tables, &detail), entry->time_ns,
                    MAX(entry->count, 1));
}

static void write_entry(struct entry_writer *writer, const struct entry *entry) {
    struct recording *recording = writer->recording;
    struct trace_writer *trace = &recording->writer;
    writer->scratch.size = 0;
    if (entry->type == ENTRY_GAP) {
        struct schedule then = {.period_ns = recording->plan->period_ns,
                                .start_ns = entry->time_ns};
        struct finding gap = schedule_gap(&then, entry->count, 1);
        trace_writer_gap(trace, finding_in_thread(gap, thread_of(&trace->tables, &entry->who)),
                         entry->cause);
    } else if (entry->type == ENTRY_ENDING) {
        process_add_ending(&writer->scratch, entry->number);
        batch_note(&trace->batch, span_of(NOTE_ENDED), buffer_span(&writer->scratch));
    } else if (entry->type == ENTRY_WARNING) {
        recording_warn(recording, "%s", entry->warning);
    } else {
        write_event(writer, entry);
    }
}

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

void entry_writer_write(struct entry_writer *writer, struct entry_page *page) {
    struct recording *recording = writer->recording;
    jit_names_refresh(&recording->jit_names);
    VECTOR_SORT(&page->entries, compare_entries);
    for (size_t i = 0; i < page->entries.count && !recording->failed; i++) {
        write_entry(writer, &page->entries.items[i]);
        recording->failed = !trace_writer_pause(&recording->writer);
    }
    recording_save(recording);
}

void entry_writer_free(struct entry_writer *writer) {
    live_symbolizer_free(&writer->symbolizer);
    kernel_symbols_free(&writer->kernel);
    VECTOR_FREE(&writer->frames);
    buffer_free(&writer->scratch);
}
