#include "readers/gdb/mi_session.h"

#include "readers/gdb/console.h"
#include "readers/gdb/frame_line.h"

struct mi_thread *mi_session_thread(struct mi_session *session, uint64_t number) {
    if (pool_count(&session->threads) >= MAX_THREADS)
        return pool_find(&session->threads, &number, sizeof number);
    return POOL_ENTRY(&session->threads, struct mi_thread, number);
}

void mi_session_describe(struct mi_session *session, uint64_t number, struct span target_id,
                         struct span name) {
    struct mi_thread *thread = mi_session_thread(session, number);
    struct target_id id = console_target_id(target_id);
    if (thread && id.tid != UNKNOWN)
        thread->lwp = id.tid;
    if (thread && (name.size || id.name.size))
        thread->name = pool_add_text(&session->names, name.size ? name : id.name);
}

void mi_session_take_threads(struct mi_session *session, const struct mi_value *threads) {
    for (const struct mi_value *thread = NULL; (thread = mi_next(threads, thread));) {
        uint64_t number = 0;
        if (span_to_decimal(mi_text(thread, "id"), &number))
            mi_session_describe(session, number, mi_text(thread, "target-id"),
                                mi_text(thread, "name"));
    }
}

const struct thread *mi_session_intern_thread(struct mi_session *session, struct tables *tables,
                                              uint64_t number) {
    const struct mi_thread *known = pool_find(&session->threads, &number, sizeof number);
    struct thread thread = {.pid = session->pid ? session->pid : UNKNOWN,
                            .tid = known && known->lwp ? known->lwp
                                   : number            ? number
                                                       : UNKNOWN};
    thread.process = tables_string(tables, span_of(session->process));
    thread.name = tables_string(tables, pool_span(known ? known->name : NULL));
    return tables_thread(tables, &thread);
}

/* The session's own address space only says what is loaded now, so its clock stands still. */
void mi_session_load(struct mi_session *session, struct batch *batch, struct span path,
                     uint64_t address, uint64_t size, uint64_t time_ns) {
    struct detail detail = {.type = TRACEMILL_LOAD,
                            .flags = (uint16_t)((address || size ? DETAIL_HAS_ADDRESS : 0) |
                                                (size ? DETAIL_HAS_SIZE : 0)),
                            .text = tables_string(batch->tables, path),
                            .address = address,
                            .size = size};
    batch_add(batch, &detail, time_ns);
    struct segment *segment =
        size ? address_space_segment(&session->space, path, address, size) : NULL;
    if (segment)
        segment_load(segment, 0);
}

static void unload(struct mi_session *session, struct batch *batch, struct span path,
                   uint64_t time_ns) {
    struct detail detail = {.type = TRACEMILL_UNLOAD, .text = tables_string(batch->tables, path)};
    const char *known = pool_find(&session->space.paths, path.data, path.size);
    VECTOR_EACH (each, &session->space.by_address) {
        struct segment *segment = *each;
        if (segment->path != known || !segment_is_loaded(segment))
            continue;
        segment->lifetimes.count = 0;
        detail.flags = DETAIL_HAS_ADDRESS | DETAIL_HAS_SIZE;
        detail.address = segment->key.address;
        detail.size = segment->key.size;
        batch_add(batch, &detail, time_ns);
    }
    if (!detail.flags)
        batch_add(batch, &detail, time_ns);
}

static struct span library_path(const struct mi_value *library) {
    struct span path = mi_text(library, "target-name");
    return path.size ? path : mi_text(library, "id");
}

void mi_session_take_load(struct mi_session *session, struct batch *batch,
                          const struct mi_value *library, uint64_t time_ns) {
    struct span path = library_path(library);
    const struct mi_value *ranges = mi_find(library, "ranges");
    const struct mi_value *range = mi_next(ranges, NULL);
    do {
        uint64_t from = 0;
        uint64_t to = 0;
        span_to_address(mi_text(range, "from"), &from);
        span_to_address(mi_text(range, "to"), &to);
        mi_session_load(session, batch, path, from, to > from ? to - from : 0, time_ns);
    } while (range && (range = mi_next(ranges, range)));
}

void mi_session_take_library(struct mi_session *session, struct batch *batch,
                             const struct mi_record *record, uint64_t time_ns) {
    if (span_is(record->class, "library-loaded"))
        mi_session_take_load(session, batch, record->results, time_ns);
    else if (span_is(record->class, "library-unloaded"))
        unload(session, batch, library_path(record->results), time_ns);
}

const struct frame *mi_session_frame(struct mi_session *session, struct tables *tables,
                                     const struct mi_value *frame) {
    struct frame_text text = {.function = mi_text(frame, "func"),
                              .file = mi_text(frame, session->full_paths ? "fullname" : "file"),
                              .library = mi_text(frame, "from")};
    if (!text.file.size)
        text.file = mi_text(frame, session->full_paths ? "file" : "fullname");
    text.has_address = span_to_address(mi_text(frame, "addr"), &text.address);
    span_to_decimal(mi_text(frame, "line"), &text.line);
    const struct segment *segment =
        text.has_address && !text.library.size
            ? address_space_find(&session->space, text.address, 0, NULL, &ALL_TIME)
            : NULL;
    if (segment)
        text.library = segment->module;
    return frame_text_intern(tables, &text);
}

bool mi_session_stack(struct mi_session *session, struct tables *tables,
                      const struct mi_value *frames, const struct stack **stack) {
    session->frames.count = 0;
    for (const struct mi_value *frame = NULL; (frame = mi_next(frames, frame));) {
        if (session->frames.count == MAX_STACK_DEPTH)
            return false;
        VECTOR_PUSH(&session->frames, mi_session_frame(session, tables, frame));
    }
    *stack = tables_stack_of(tables, session->frames.items, session->frames.count);
    return true;
}

bool mi_ending(const struct mi_value *stopped, struct buffer *ending) {
    struct span reason = mi_last_text(stopped, "reason");
    ending->size = 0;
    if (span_is(reason, "exited-signalled"))
        buffer_printf(ending, "signal %.*s", SPAN_FORMAT(mi_last_text(stopped, "signal-name")));
    else if (span_starts(reason, "exited"))
        console_add_exit(ending, mi_last_text(stopped, "exit-code"));
    return ending->size;
}

void mi_session_free(struct mi_session *session) {
    pool_free(&session->threads);
    pool_free(&session->names);
    address_space_free(&session->space);
    VECTOR_FREE(&session->frames);
}
