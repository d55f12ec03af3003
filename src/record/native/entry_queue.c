#include "record/native/entry_queue.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_WAITING_BYTES = 32 * MIB };

void entry_queue_add(struct entry_queue *queue, struct entry entry) {
    struct entry_page *page = &queue->open;
    if (entry.type == TRACEMILL_SAMPLE) {
        struct span frames = {(const char *)entry.sample.frames,
                              entry.sample.depth * sizeof(struct unwound_frame)};
        frames = arena_keep(&page->arena, frames);
        entry.sample.frames = (const void *)frames.data;
        entry.sample.depth = frames.size / sizeof(struct unwound_frame);
        entry.sample.wait.object = arena_keep(&page->arena, entry.sample.wait.object);
        page->bytes += frames.size + entry.sample.wait.object.size;
    }
    entry.order = (uint32_t)page->entries.count;
    VECTOR_PUSH(&page->entries, entry);
    page->bytes += sizeof entry;
}

void entry_queue_warn(struct entry_queue *queue, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *warning = arena_copy(&queue->open.arena, span_of(message));
    entry_queue_add(queue, (struct entry){.type = ENTRY_WARNING, .warning = warning});
}

enum writer_state entry_queue_flush(struct entry_queue *queue) {
    struct entry_page *page = memory_new(1, sizeof *page);
    if (!page)
        return WRITER_HAS_FAILED;
    *page = queue->open;
    queue->open = (struct entry_page){0};
    queue->flushed_ns = clock_now();
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = page;
    queue->last = page;
    queue->waiting_bytes += page->bytes;
    enum writer_state state = queue->is_refused                           ? WRITER_HAS_FAILED
                              : queue->waiting_bytes > MOST_WAITING_BYTES ? WRITER_LAGS
                                                                          : WRITER_KEEPS_UP;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
    return state;
}

void entry_queue_close(struct entry_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_changed);
}

struct entry_page *entry_queue_take(struct entry_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->first && !queue->is_closed)
        pthread_cond_wait(&queue->has_changed, &queue->lock);
    struct entry_page *page = queue->first;
    queue->first = page ? page->next : NULL;
    queue->waiting_bytes -= page ? page->bytes : 0;
    queue->is_closed &= page != NULL; /* a sampler that was suspended will go on */
    pthread_mutex_unlock(&queue->lock);
    return page;
}

void entry_queue_refuse(struct entry_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_refused = true;
    pthread_mutex_unlock(&queue->lock);
}

void entry_page_free(struct entry_page *page) {
    VECTOR_FREE(&page->entries);
    arena_free(&page->arena);
    free(page);
}
