/*
 * What a futex is, and who holds it. The kernel knows only of those that inherit priority. For the
 * rest it takes both: that the C library's own code waits there, and that the memory has its
 * layout.
 */
#include <inttypes.h>
#include <linux/futex.h>

#include "live/process.h"
#include "record/native/sampler.h"

enum { CONTENDED = 2, LOCK_PI_ON_CLOCK = 13, FRAMES_IN_LIBRARY = 4 };

/* These are glibc's on x86-64, where they are part of its ABI. */
struct glibc_mutex {
    uint32_t word, count;
    int32_t owner;
    uint32_t users, kind, spins;
    uint64_t robust_list[2];
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writer_futex, unused[2];
    int32_t writer;
};

static bool read_whole(const struct sampled_thread *thread, uint64_t address, void *into,
                       size_t size) {
    return !(address % sizeof(uint32_t)) &&
           thread_read_memory(thread->who.tid, address, into, size) == size;
}

/* False unless it can be one. Its owner is 0 unless all says that it is held. */
static bool read_mutex(const struct sampled_thread *thread, uint64_t address,
                       struct glibc_mutex *mutex) {
    enum { TYPE = 3, RECURSIVE = 1, ROBUST = 16, KINDS = TYPE | ROBUST | 128 | 256 | 512 };
    if (address % sizeof(uint64_t) || !read_whole(thread, address, mutex, sizeof *mutex) ||
        mutex->kind & ~(uint32_t)KINDS)
        return false;
    bool is_robust = mutex->kind & ROBUST;
    if (!is_robust && (mutex->word > CONTENDED || mutex->robust_list[0] || mutex->robust_list[1] ||
                       (mutex->count && (mutex->kind & TYPE) != RECURSIVE)))
        return false;
    if (!mutex->word || !mutex->users ||
        (is_robust && (mutex->word & FUTEX_TID_MASK) != (uint32_t)mutex->owner))
        mutex->owner = 0;
    return true;
}

static pid_t own_id_of(struct sampled_thread *thread) {
    return thread->own_id = thread->own_id ? thread->own_id : thread_own_id(thread->who.tid);
}

static bool share_ids(const struct sampled_thread *one, const struct sampled_thread *other) {
    struct stat first;
    struct stat second;
    return !stat(thread_path(one->who.tid, "ns/pid").text, &first) &&
           !stat(thread_path(other->who.tid, "ns/pid").text, &second) &&
           first.st_ino == second.st_ino;
}

/* The recorded thread that the waiter knows by that id, or 0. */
static pid_t thread_known_as(struct sampler *sampler, struct sampled_thread *waiter, pid_t id,
                             bool is_shared) {
    if (id <= 0)
        return 0;
    if (own_id_of(waiter) == waiter->who.tid) {
        const struct sampled_thread *found = thread_find(sampler, id);
        return found && (is_shared || found->process == waiter->process) ? id : 0;
    }
    VECTOR_EACH (each, &sampler->threads) {
        struct sampled_thread *other = *each;
        bool is_sibling = other->process == waiter->process;
        if (other->process && (is_sibling || is_shared) && own_id_of(other) == id &&
            (is_sibling || share_ids(waiter, other)))
            return other->who.tid;
    }
    return 0;
}

pid_t futex_holder(struct sampler *sampler, struct sampled_thread *thread) {
    enum { WRITE_LOCKED = 3 };
    const struct wait_reason *reason = &thread->sleep.reason;
    struct glibc_mutex mutex;
    struct glibc_rwlock rwlock;
    uint32_t word = 0;
    pid_t owner = 0;
    if (reason->source == HOLDER_OF_MUTEX && read_mutex(thread, reason->place, &mutex))
        owner = mutex.owner;
    if (reason->source == HOLDER_IN_FUTEX && read_whole(thread, reason->place, &word, sizeof word))
        owner = (pid_t)(word & FUTEX_TID_MASK);
    if (reason->source == HOLDER_OF_RWLOCK &&
        read_whole(thread, reason->place, &rwlock, sizeof rwlock) &&
        (rwlock.readers & WRITE_LOCKED) == WRITE_LOCKED && !rwlock.unused[0] && !rwlock.unused[1])
        owner = rwlock.writer;
    return thread_known_as(sampler, thread, owner, reason->is_shared);
}

/* What the innermost frames say, by the symbols of the file that the thread waits in. */
struct waiting_code {
    bool is_glibc; /* and its own code, not syscall() */
    bool is_inner_lock, is_mutex, is_rwlock, is_condition;
};

static struct waiting_code read_frames(const unwound_stack *frames) {
    static const char *const libraries[] = {"libc.so.6", "libc-2.", "libpthread", NULL};
    struct waiting_code found = {0};
    const struct code *code = frames->count ? code_of(frames->items[0].code) : NULL;
    if (!code || !code->image || !code->unwind.rules->architecture)
        return found;
    found.is_glibc = span_starts_any(span_base_name(span_of(code->path)), libraries);
    for (size_t i = 0; i < MIN(frames->count, FRAMES_IN_LIBRARY); i++) {
        const struct function_extent *function =
            frames->items[i].code == &code->unwind
                ? frame_rules_function_at(code->unwind.rules,
                                          frames->items[i].address - 1 - code->unwind.bias)
                : NULL;
        struct span name = span_of(function ? function->name : NULL);
        if (span_is(name, "syscall"))
            return (struct waiting_code){0};
        while (span_take(&name, "_") || span_take(&name, "GI_"))
            continue;
        found.is_inner_lock |= span_is(name, "lll_lock_wait_private");
        found.is_mutex |= span_starts(name, "pthread_mutex_") || span_is(name, "lll_lock_wait");
        found.is_rwlock |= span_starts(name, "pthread_rwlock_");
        found.is_condition |=
            span_starts(name, "pthread_cond_") || span_starts(name, "pthread_barrier_");
    }
    return found;
}

static tracemill_wait_kind lock(struct wait_reason *reason, const char *noun,
                                enum holder_source source) {
    buffer_printf(&reason->object, "%s %#" PRIx64, noun, reason->place);
    reason->source = source;
    return TRACEMILL_WAIT_LOCK;
}

/* A condition variable waits with a bit set, and without one to take its mutex again. */
static bool is_unnamed_mutex(const struct sampled_thread *thread, struct waiting_code code,
                             unsigned operation, uint32_t value) {
    struct glibc_mutex mutex;
    return code.is_glibc && (value == CONTENDED || value & FUTEX_WAITERS) &&
           (operation == FUTEX_WAIT || !code.is_condition) &&
           read_mutex(thread, thread->sleep.reason.place, &mutex) &&
           (operation == FUTEX_WAIT || mutex.owner);
}

tracemill_wait_kind futex_describe(struct sampler *sampler, struct sampled_thread *thread,
                                   const struct blocked *blocked) {
    struct wait_reason *reason = &thread->sleep.reason;
    unsigned operation = (unsigned)((int)blocked->arguments[1] & FUTEX_CMD_MASK);
    uint32_t value = (uint32_t)blocked->arguments[2];
    struct waiting_code code = read_frames(&thread->sleep.stack.frames);
    reason->place = blocked->arguments[0];
    reason->is_shared = !(blocked->arguments[1] & FUTEX_PRIVATE_FLAG);
    if (operation == FUTEX_LOCK_PI || operation == LOCK_PI_ON_CLOCK)
        return lock(reason, "mutex", HOLDER_IN_FUTEX);
    if (code.is_inner_lock)
        return lock(reason, "lock", HOLDER_UNKNOWN);
    if (code.is_rwlock && code.is_glibc) { /* it waits on either of the two futexes */
        reason->place -=
            reason->place % sizeof(uint64_t) + offsetof(struct glibc_rwlock, phase_futex);
        return lock(reason, "read-write lock", HOLDER_OF_RWLOCK);
    }
    if (code.is_rwlock)
        return lock(reason, "read-write lock", HOLDER_UNKNOWN);
    if (code.is_mutex || is_unnamed_mutex(thread, code, operation, value))
        return lock(reason, "mutex", HOLDER_OF_MUTEX);
    /* pthread_join() waits on the word in which the kernel keeps the thread's id. */
    pid_t joined = code.is_glibc && !code.is_condition && reason->is_shared
                       ? thread_known_as(sampler, thread, (pid_t)value, false)
                       : 0;
    if (joined) {
        buffer_printf(&reason->object, "thread %d", joined);
        return TRACEMILL_WAIT_CHILD;
    }
    buffer_printf(&reason->object, "futex %#" PRIx64, reason->place);
    return code.is_condition ? TRACEMILL_WAIT_CONDITION : TRACEMILL_WAIT_OTHER;
}
