/* What a GDB/MI conversation says of the program: its threads, libraries and stacks. */
#pragma once

#include "model/processes.h"
#include "readers/gdb/mi.h"

struct mi_thread {
    uint64_t number; /* GDB's own */
    uint64_t lwp;    /* or 0 if unknown */
    const char *name;
};

/* A zeroed session needs only its `processes`, which tell the modules of frames. */
struct mi_session {
    uint64_t pid; /* or 0 if unknown */
    const char *process;
    struct pool threads, names;
    struct process_table *processes;
    VECTOR(const struct frame *) frames;
    bool full_paths; /* prefer a source file's absolute path */
};

/* NULL if there is no memory, or if MAX_THREADS are known already. */
struct mi_thread *mi_session_thread(struct mi_session *session, uint64_t number);

/* Learns from GDB's description of a thread, and from its name if that is not empty. */
void mi_session_describe(struct mi_session *session, uint64_t number, struct span target_id,
                         struct span name);

/* Learns from the answer to -thread-info. */
void mi_session_take_threads(struct mi_session *session, const struct mi_value *threads);

/* The model's thread for GDB's number, which is 0 if unknown. */
const struct thread *mi_session_intern_thread(struct mi_session *session, struct tables *tables,
                                              uint64_t number);

static inline uint64_t mi_session_pid(const struct mi_session *session) {
    return session->pid ? session->pid : UNKNOWN;
}

/* What holds an address now, or NULL. */
static inline const struct mapping *mi_session_mapping(struct mi_session *session,
                                                       struct tables *tables, uint64_t address) {
    return processes_bind(session->processes, tables, mi_session_pid(session), address);
}

/* Of a library as GDB describes it. */
struct span mi_library_path(const struct mi_value *library);

const struct frame *mi_session_frame(struct mi_session *session, struct tables *tables,
                                     const struct mi_value *frame);

/* The stack in a list of frames. False if it is deeper than MAX_STACK_DEPTH. */
bool mi_session_stack(struct mi_session *session, struct tables *tables,
                      const struct mi_value *frames, const struct stack **stack);

/* How the program ended, as the value of NOTE_ENDED, if this *stopped record says that it did. */
bool mi_ending(const struct mi_value *stopped, struct buffer *ending);

void mi_session_free(struct mi_session *session);
