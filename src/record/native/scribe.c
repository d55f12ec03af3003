#include "record/native/scribe.h"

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

static void name_sample(struct scribe *scribe, const struct entry *entry, struct detail *sample) {
    const struct record_plan *plan = scribe->recording->plan;
    enum go_boundary boundary = GO_ON;
    scribe->frames.count = 0;
    for (size_t i = 0; i < entry->sample.depth && boundary == GO_ON; i++) {
        const struct stack *frames = place_frames(&scribe->namer, &entry->sample.places[i]);
        for (; frames; frames = frames->caller) {
            VECTOR_PUSH(&scribe->frames, frames->frame);
            boundary = plan->pc_only ? GO_ON : go_boundary_at(frames->frame);
        }
    }
    sample->period_ns = plan->period_ns;
    sample->flags = entry->flags;
    if (boundary == GO_STACK_STARTS)
        sample->flags &= (uint16_t)~DETAIL_PARTIAL;
    if (boundary == GO_STACK_SWITCHES)
        sample->flags |= DETAIL_PARTIAL;
    sample->stack = tables_stack_of(&scribe->recording->writer.tables, scribe->frames.items,
                                    MIN(scribe->frames.count, MAX_STACK_DEPTH));
}

static const struct thread *thread_of(struct tables *tables, const struct identity *who) {
    struct thread thread = {.pid = (uint64_t)who->pid, .tid = UNKNOWN};
    if (who->tid)
        thread = (struct thread){thread.pid, (uint64_t)who->tid,
                                 tables_string(tables, span_of(who->process)),
                                 tables_string(tables, span_of(who->name))};
    return who->pid ? tables_thread(tables, &thread) : NULL;
}

static void write_event(struct scribe *scribe, const struct entry *entry) {
    struct trace_writer *writer = &scribe->recording->writer;
    struct detail detail = {.type = entry->type, .thread = thread_of(&writer->tables, &entry->who)};
    if (entry->type == TRACEMILL_SAMPLE) {
        name_sample(scribe, entry, &detail);
    } else if (entry->type == TRACEMILL_SIGNAL) {
        signal_add_name(&scribe->scratch, entry->number);
        detail.signal = tables_string(&writer->tables, buffer_span(&scribe->scratch));
    } else if (entry->type == TRACEMILL_FORK) {
        detail.parent_pid = (uint64_t)entry->number;
    } else if (is_load_or_unload(&detail)) {
        detail.mapping = mapping_of_code(&writer->tables, entry->code);
    }
    batch_add_event(&writer->batch, tables_detail(&writer->tables, &detail), entry->time_ns,
                    MAX(entry->count, 1));
}

static void write_entry(struct scribe *scribe, const struct entry *entry) {
    struct recording *recording = scribe->recording;
    struct trace_writer *writer = &recording->writer;
    scribe->scratch.size = 0;
    if (entry->type == ENTRY_GAP) {
        struct schedule then = {.period_ns = recording->plan->period_ns,
                                .start_ns = entry->time_ns};
        struct finding gap = schedule_gap(&then, entry->count, entry->gap.threads);
        trace_writer_gap(writer, finding_in_thread(gap, thread_of(&writer->tables, &entry->who)),
                         entry->gap.cause);
    } else if (entry->type == ENTRY_ENDING) {
        process_add_ending(&scribe->scratch, entry->number);
        batch_note(&writer->batch, span_of(NOTE_ENDED), buffer_span(&scribe->scratch));
    } else if (entry->type == ENTRY_WARNING) {
        recording_warn(recording, "%s", entry->warning);
    } else {
        write_event(scribe, entry);
    }
}

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

void scribe_write(struct scribe *scribe, struct page *page) {
    struct recording *recording = scribe->recording;
    VECTOR_SORT(&page->entries, compare_entries);
    for (size_t i = 0; i < page->entries.count && !recording->failed; i++) {
        write_entry(scribe, &page->entries.items[i]);
        recording->failed = !trace_writer_pause(&recording->writer);
    }
    recording_save(recording);
}

void scribe_free(struct scribe *scribe) {
    place_namer_free(&scribe->namer);
    VECTOR_FREE(&scribe->frames);
    buffer_free(&scribe->scratch);
}
