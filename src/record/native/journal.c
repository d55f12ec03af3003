#include "record/native/journal.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_WAITING_BYTES = 32 * MIB };

struct bookmark journal_add(struct journal *journal, struct entry entry) {
    struct page *page = &journal->open;
    if (entry.type == TRACEMILL_SAMPLE) {
        struct span places = {(const char *)entry.sample.places,
                              entry.sample.depth * sizeof(struct place)};
        places = arena_keep(&page->arena, places);
        entry.sample.places = (const void *)places.data;
        entry.sample.depth = places.size / sizeof(struct place);
        page->bytes += places.size;
    }
    entry.order = (uint32_t)page->entries.count;
    VECTOR_PUSH(&page->entries, entry);
    page->bytes += sizeof entry;
    return (struct bookmark){journal->pages_turned + 1, entry.order};
}

void journal_warn(struct journal *journal, const char *format, ...) {
    char message[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *warning = arena_copy(&journal->open.arena, span_of(message));
    journal_add(journal, (struct entry){.type = ENTRY_WARNING, .warning = warning});
}

struct entry *journal_entry(struct journal *journal, struct bookmark bookmark) {
    return bookmark.page == journal->pages_turned + 1 &&
                   bookmark.index < journal->open.entries.count
               ? &journal->open.entries.items[bookmark.index]
               : NULL;
}

enum scribe_state journal_turn_page(struct journal *journal) {
    struct page *page = memory_new(1, sizeof *page);
    if (!page)
        return SCRIBE_HAS_FAILED;
    *page = journal->open;
    journal->open = (struct page){0};
    journal->pages_turned++;
    journal->turned_ns = clock_now();
    pthread_mutex_lock(&journal->lock);
    *(journal->first ? &journal->last->next : &journal->first) = page;
    journal->last = page;
    journal->waiting_bytes += page->bytes;
    enum scribe_state state = journal->is_refused                           ? SCRIBE_HAS_FAILED
                              : journal->waiting_bytes > MOST_WAITING_BYTES ? SCRIBE_LAGS
                                                                            : SCRIBE_KEEPS_UP;
    pthread_mutex_unlock(&journal->lock);
    pthread_cond_signal(&journal->has_news);
    return state;
}

void journal_close(struct journal *journal) {
    pthread_mutex_lock(&journal->lock);
    journal->is_closed = true;
    pthread_mutex_unlock(&journal->lock);
    pthread_cond_signal(&journal->has_news);
}

struct page *journal_take(struct journal *journal) {
    pthread_mutex_lock(&journal->lock);
    while (!journal->first && !journal->is_closed)
        pthread_cond_wait(&journal->has_news, &journal->lock);
    struct page *page = journal->first;
    journal->first = page ? page->next : NULL;
    journal->waiting_bytes -= page ? page->bytes : 0;
    journal->is_closed &= page != NULL; /* a tracer that was suspended will go on */
    pthread_mutex_unlock(&journal->lock);
    return page;
}

void journal_refuse(struct journal *journal) {
    pthread_mutex_lock(&journal->lock);
    journal->is_refused = true;
    pthread_mutex_unlock(&journal->lock);
}

void page_free(struct page *page) {
    VECTOR_FREE(&page->entries);
    arena_free(&page->arena);
    free(page);
}
