/* Memory that is handed out piece by piece and freed all at once. A zeroed arena is empty. */
#pragma once

#include "base/span.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t room;
};

bool arena_grow(struct arena *arena, size_t size);

/* Zeroed, and aligned for pointers and 64-bit numbers. NULL if there is no memory. */
static inline void *arena_alloc(struct arena *arena, size_t size) {
    size = (size + !size + 7) & ~(size_t)7;
    if (size > arena->room && !arena_grow(arena, size))
        return NULL;
    void *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

/* A copy with a NUL after it; empty if there is no memory. */
struct span arena_keep(struct arena *arena, struct span bytes);

static inline const char *arena_copy(struct arena *arena, struct span text) {
    return arena_keep(arena, text).data;
}

void arena_free(struct arena *arena);
