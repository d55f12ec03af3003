#include "record/native/entry_writer.h"

#include "live/process.h"
#include "record/schedule.h"

enum go_boundary { GO_ON, GO_STACK_STARTS, GO_STACK_SWITCHES };

/* Go's rules do not say where its stacks start, or where its runtime moves to another. */
static enum go_boundary go_boundary_at(const struct frame *frame) {
    static const char *const starts[] = {"goexit", "mstart", "rt0_go", "mcall", "clone", NULL};
    static const char *const switches[] = {"systemstack", "morestack", "asmcgocall",
                                           "nanotime1",   "walltime",  NULL};
    struct span name = pool_span(frame->function);
    span_take_suffix(&name, ".abi0");
    if (span_is(name, "time.now"))
        return GO_STACK_SWITCHES;
    return !span_take(&name, "runtime.") ? GO_ON
           : span_is_any(name, starts)   ? GO_STACK_STARTS
           : span_is_any(name, switches) ? GO_STACK_SWITCHES
                                         : GO_ON;
}

static void name_sample(struct entry_writer *writer, const struct entry *entry,
                        struct detail *sample) {
    const struct record_plan *plan = writer->recording->plan;
    enum go_boundary boundary = GO_ON;
    writer->frames.count = 0;
    for (size_t i = 0; i < entry->sample.depth && boundary == GO_ON; i++) {
        const struct stack *frames =
            live_symbolizer_frames(&writer->symbolizer, &entry->sample.frames[i]);
        for (; frames; frames = frames->caller) {
            VECTOR_PUSH(&writer->frames, frames->frame);
            boundary = plan->pc_only ? GO_ON : go_boundary_at(frames->frame);
        }
    }
    sample->period_ns = plan->period_ns;
    sample->flags = entry->flags;
    if (boundary == GO_STACK_STARTS)
        sample->flags &= (uint16_t)~DETAIL_PARTIAL;
    if (boundary == GO_STACK_SWITCHES)
        sample->flags |= DETAIL_PARTIAL;
    sample->stack = tables_stack_of(&writer->recording->writer.tables, writer->frames.items,
                                    MIN(writer->frames.count, MAX_STACK_DEPTH));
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
    } else if (entry->type == TRACEMILL_SIGNAL) {
        signal_add_name(&writer->scratch, entry->number);
        detail.signal = tables_string(&trace->tables, buffer_span(&writer->scratch));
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
        struct finding gap = schedule_gap(&then, entry->count, entry->gap.threads);
        trace_writer_gap(trace, finding_in_thread(gap, thread_of(&trace->tables, &entry->who)),
                         entry->gap.cause);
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
    VECTOR_SORT(&page->entries, compare_entries);
    for (size_t i = 0; i < page->entries.count && !recording->failed; i++) {
        write_entry(writer, &page->entries.items[i]);
        recording->failed = !trace_writer_pause(&recording->writer);
    }
    recording_save(recording);
}

void entry_writer_free(struct entry_writer *writer) {
    live_symbolizer_free(&writer->symbolizer);
    VECTOR_FREE(&writer->frames);
    buffer_free(&writer->scratch);
}
