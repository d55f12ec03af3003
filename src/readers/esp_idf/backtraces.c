#include "readers/esp_idf/backtraces.h"

#include "readers/frame_text.h"

/* The chip prints at most 100 frames. This bounds the search in a text that has more. */
enum { ENTRIES_TO_SEARCH = 256 };

static const struct backtrace_entry *entry_of(const struct backtraces *all,
                                              const struct backtrace *backtrace, size_t index) {
    return &all->entries.items[backtrace->first + index];
}

/* espflash names stack pointers too. SIZE_MAX if it has neither. */
static size_t find(const struct backtraces *all, const struct backtrace *backtrace,
                   uint64_t address) {
    for (size_t i = 0; i < MIN(backtrace->count, ENTRIES_TO_SEARCH); i++) {
        const struct backtrace_entry *entry = entry_of(all, backtrace, i);
        if (entry->frame->address == address || (address && entry->stack_pointer == address))
            return i;
    }
    return SIZE_MAX;
}

static bool is_within(const struct backtraces *all, const struct backtrace *part,
                      const struct backtrace *whole) {
    for (size_t i = 0; i < MIN(part->count, ENTRIES_TO_SEARCH); i++)
        if (find(all, whole, entry_of(all, part, i)->frame->address) == SIZE_MAX)
            return false;
    return part->count;
}

bool backtraces_hold(const struct backtraces *backtraces, uint64_t address) {
    VECTOR_EACH (each, &backtraces->list) {
        if (each->kind < BACKTRACE_DECODED && find(backtraces, each, address) != SIZE_MAX)
            return true;
    }
    return false;
}

/* A decoder leaves out what it cannot name, or adds what it finds in the registers. */
static bool is_copy(const struct backtraces *all, const struct backtrace *decoded,
                    const struct backtrace *raw) {
    return raw->kind < BACKTRACE_DECODED && !raw->is_dropped &&
           (is_within(all, decoded, raw) || (raw->count > 1 && is_within(all, raw, decoded)));
}

/* The nearest one before it, or else after it. */
static size_t find_original(const struct backtraces *all, size_t index) {
    const struct backtrace *list = all->list.items;
    for (size_t i = index; i--;)
        if (is_copy(all, &list[index], &list[i]))
            return i + 1;
    for (size_t i = index + 1; i < all->list.count; i++)
        if (is_copy(all, &list[index], &list[i]))
            return i + 1;
    return 0;
}

/* Puts the calls that the latest copy has at that address on a stack. NULL if none has any. */
static const struct stack *push_named(const struct backtraces *all, struct tables *tables,
                                      size_t original, uint64_t address,
                                      const struct stack *callers) {
    for (size_t i = all->list.count; i--;) {
        const struct backtrace *copy = &all->list.items[i];
        size_t first = copy->original == original ? find(all, copy, address) : SIZE_MAX;
        if (first == SIZE_MAX)
            continue;
        size_t end = first + 1;
        while (end < copy->count && entry_of(all, copy, end - 1)->frame->flags & FRAME_INLINED)
            end++;
        while (end > first)
            callers = tables_stack(tables, entry_of(all, copy, --end)->frame, callers);
        return callers;
    }
    return NULL;
}

static void add_sample(const struct backtraces *all, size_t index, struct reader *reader) {
    const struct backtrace *backtrace = &all->list.items[index];
    struct detail sample = {.flags = (backtrace->is_partial ? DETAIL_PARTIAL : 0) |
                                     (backtrace->signal ? DETAIL_CRASHED : 0)};
    for (size_t i = backtrace->count; i--;) {
        const struct frame *frame = entry_of(all, backtrace, i)->frame;
        const struct stack *named =
            i < ENTRIES_TO_SEARCH
                ? push_named(all, reader->tables, index + 1, frame->address, sample.stack)
                : NULL;
        sample.stack = named ? named : tables_stack(reader->tables, frame, sample.stack);
    }
    if (backtrace->signal)
        batch_add(reader->batch,
                  &(struct detail){.type = TRACEMILL_SIGNAL, .signal = backtrace->signal}, UNKNOWN);
    batch_add(reader->batch, &sample, UNKNOWN);
}

void backtraces_flush(struct backtraces *backtraces, struct reader *reader) {
    struct backtrace *list = backtraces->list.items;
    for (size_t i = 0; i < backtraces->list.count; i++)
        if (list[i].kind >= BACKTRACE_DECODED)
            list[i].original = find_original(backtraces, i);
    for (size_t i = 0; i < backtraces->list.count; i++)
        if (list[i].count && !list[i].is_dropped && !list[i].original &&
            list[i].kind != BACKTRACE_NAMES)
            add_sample(backtraces, i, reader);
    backtraces->list.count = backtraces->entries.count = 0;
}

void backtraces_free(struct backtraces *backtraces) {
    VECTOR_FREE(&backtraces->list);
    VECTOR_FREE(&backtraces->entries);
}
