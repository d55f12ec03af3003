#include "readers/gdb/mi_session.h"

#include "readers/frame_text.h"
#include "readers/gdb/console.h"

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
    struct thread thread = {.pid = mi_session_pid(session),
                            .tid = known && known->lwp ? known->lwp
                                   : number            ? number
                                                       : UNKNOWN};
    thread.process = tables_string(tables, span_of(session->process));
    thread.name = tables_string(tables, pool_span(known ? known->name : NULL));
    return tables_thread(tables, &thread);
}

struct span mi_library_path(const struct mi_value *library) {
    struct span path = mi_text(library, "target-name");
    return path.size ? path : mi_text(library, "id");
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
    if (text.has_address)
        text.mapping = mi_session_mapping(session, tables, text.address);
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
    *stack = stack_of_listed(tables, session->frames.items, session->frames.count);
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
    VECTOR_FREE(&session->frames);
}
