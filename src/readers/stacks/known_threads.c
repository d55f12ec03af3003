#include "readers/stacks/known_threads.h"

#include "model/event.h"

struct known_thread {
    uint64_t key;
    bool has_ids;
    uint64_t pid, tid;
    const char *name;
};

void known_threads_learn(struct known_threads *known, const struct target_id *id) {
    if (pool_count(&known->by_number) + pool_count(&known->by_tid) + pool_count(&known->names) >=
        MAX_THREADS)
        return;
    const char *name = id->name.size ? pool_add_text(&known->names, id->name) : NULL;
    uint64_t tid = id->tid;
    struct known_thread *thread =
        id->number == UNKNOWN ? NULL
                              : POOL_ENTRY(&known->by_number, struct known_thread, id->number);
    if (thread) {
        bool is_another = tid != UNKNOWN && thread->has_ids && thread->tid != tid;
        name = thread->name = name || is_another ? name : thread->name;
        if (tid != UNKNOWN)
            *thread = (struct known_thread){id->number, true, id->pid, tid, name};
        tid = thread->has_ids ? thread->tid : UNKNOWN;
    }
    thread = tid != UNKNOWN && name ? POOL_ENTRY(&known->by_tid, struct known_thread, tid) : NULL;
    if (thread)
        thread->name = name;
}

struct target_id known_threads_complete(const struct known_threads *known, struct target_id id) {
    const struct known_thread *thread =
        id.tid == UNKNOWN ? pool_find(&known->by_number, &id.number, sizeof id.number) : NULL;
    if (thread && thread->has_ids) {
        id.pid = thread->pid != UNKNOWN ? thread->pid : id.pid;
        id.tid = thread->tid;
    }
    if (!id.name.size && id.tid != UNKNOWN)
        thread = pool_find(&known->by_tid, &id.tid, sizeof id.tid);
    if (!id.name.size && thread)
        id.name = pool_span(thread->name);
    return id;
}

void known_threads_free(struct known_threads *known) {
    pool_free(&known->by_number);
    pool_free(&known->by_tid);
    pool_free(&known->names);
}
