#include "readers/stacks/held.h"

#include "readers/stacks/repeats.h"

struct lock_holder {
    struct lock_key {
        uint64_t stop, object;
    } key;
    uint64_t tid;
    bool is_known;
};

/* With no id of the system's, the debugger's number serves. */
static const struct thread *intern_thread(struct tables *tables, const struct target_id *id) {
    struct thread thread = {id->pid, id->tid != UNKNOWN ? id->tid : target_id_number(id), NULL,
                            tables_string(tables, id->name)};
    return tables_thread(tables, &thread);
}

void held_add(struct held_events *held, struct reader *reader, struct detail *detail,
              const struct target_id *thread, struct held_event event) {
    struct target_id id = *thread;
    if (event.is_debuggers && (id.tid == UNKNOWN || !id.name.size))
        id = known_threads_complete(&held->threads, id);
    detail->thread = intern_thread(reader->tables, &id);
    event.event = reader->batch->events.count;
    event.stop = held->stop;
    event.number = id.number;
    event.lacks_tid = id.tid == UNKNOWN;
    batch_add(reader->batch, detail, UNKNOWN);
    if (event.event < reader->batch->events.count)
        VECTOR_PUSH(&held->events, event);
    held->has_fatal_signal |= event.kind == HELD_FATAL_SIGNAL;
    held->has_asides |= event.kind > HELD_BACKTRACE && event.kind < HELD_SIGNAL;
}

static void set_thread(struct held_event *held, struct reader *reader, const struct target_id *id) {
    struct event *event = held_in_batch(held, reader->batch);
    struct detail detail = *event->detail;
    detail.thread = intern_thread(reader->tables, id);
    if (detail.thread != event->detail->thread)
        batch_change_detail(reader->batch, event, &detail);
    held->number = id->number;
    held->lacks_tid = id->tid == UNKNOWN;
}

void held_identify(struct held_events *held, struct reader *reader, uint32_t selection,
                   const struct target_id *thread) {
    enum { FURTHEST = 1 << 12 }; /* a text may do this over and over */
    for (size_t back = 1; back <= MIN(held->events.count, FURTHEST); back++) {
        struct held_event *event = &held->events.items[held->events.count - back];
        if (event->selection == selection)
            set_thread(event, reader, thread);
    }
}

void held_note_lock(struct held_events *held, const char *object, uint64_t holder) {
    struct lock_key key = {held->stop, pool_id(object)};
    struct lock_holder *lock = POOL_ENTRY(&held->lock_holders, struct lock_holder, key);
    if (!lock)
        return;
    lock->tid = !lock->is_known || lock->tid == holder ? holder : UNKNOWN;
    lock->is_known = true;
}

static void complete_thread(struct held_events *held, struct held_event *event,
                            struct reader *reader) {
    const struct thread *thread = held_in_batch(event, reader->batch)->detail->thread;
    if (!thread || (event->lacks_tid ? event->number == UNKNOWN
                                     : thread->name || !pool_count(&held->threads.names)))
        return;
    struct target_id id = {thread->pid, event->lacks_tid ? UNKNOWN : thread->tid,
                           pool_span(thread->name), event->number};
    id = known_threads_complete(&held->threads, id);
    set_thread(event, reader, &id);
}

static void name_holder(const struct held_events *held, const struct held_event *waiter,
                        struct batch *batch) {
    struct event *event = held_in_batch(waiter, batch);
    struct detail detail = *event->detail;
    const struct wait *wait = detail_wait(&detail);
    if (!wait || wait->kind != TRACEMILL_WAIT_LOCK || !wait->object)
        return;
    struct lock_key key = {waiter->stop, pool_id(wait->object)};
    const struct lock_holder *lock = pool_find(&held->lock_holders, &key, sizeof key);
    if (!lock || lock->tid == held_tid(waiter, batch))
        return;
    detail_set_wait(&detail, TRACEMILL_WAIT_LOCK, wait->object, lock->tid);
    batch_change_detail(batch, event, &detail);
}

/* GDB names no thread if it is still the first, and in a core that is the one that crashed. */
static bool took_signal(const struct held_event *sample, const struct held_event *signal,
                        struct batch *batch) {
    uint64_t tid = held_tid(signal, batch);
    if (sample->selection && sample->selection == signal->selection)
        return true;
    return tid == UNKNOWN ? sample->is_debuggers && sample->number == 1
                          : tid == held_tid(sample, batch);
}

static void mark_crashes(const struct held_events *held, struct batch *batch) {
    const struct held_event *signal = NULL;
    VECTOR_EACH (each, &held->events) {
        if (each->kind >= HELD_SIGNAL) {
            signal = each->kind == HELD_FATAL_SIGNAL ? each : NULL;
        } else if (signal && signal->stop == each->stop && took_signal(each, signal, batch)) {
            struct event *event = held_in_batch(each, batch);
            struct detail detail = *event->detail;
            detail.flags |= DETAIL_CRASHED;
            batch_change_detail(batch, event, &detail);
            struct event *cause = held_in_batch(signal, batch);
            detail = *cause->detail;
            detail.thread = detail.thread ? detail.thread : event->detail->thread;
            batch_change_detail(batch, cause, &detail);
        }
    }
}

void held_settle(struct held_events *held, struct reader *reader) {
    VECTOR_EACH (event, &held->events) {
        if (event->is_debuggers)
            complete_thread(held, event, reader);
        if (pool_count(&held->lock_holders))
            name_holder(held, event, reader->batch);
    }
    if (held->has_asides)
        repeats_drop(held, reader);
    if (held->has_fatal_signal)
        mark_crashes(held, reader->batch);
    held->events.count = 0;
    held->has_asides = held->has_fatal_signal = false;
    pool_free(&held->lock_holders);
}

void held_remove_dropped(struct batch *batch) {
    size_t kept = 0;
    VECTOR_EACH (event, &batch->events) {
        if (event->count)
            batch->events.items[kept++] = *event;
    }
    batch->events.count = kept;
}

void held_free(struct held_events *held) {
    VECTOR_FREE(&held->events);
    known_threads_free(&held->threads);
    pool_free(&held->lock_holders);
}
