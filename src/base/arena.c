#include "base/arena.h"

#include <stdlib.h>

#include "base/limits.h"
#include "base/memory.h"

enum { FIRST_CHUNK_BYTES = KIB, LARGEST_CHUNK_BYTES = 64 * KIB };

struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    uint64_t data[];
};

bool arena_grow(struct arena *arena, size_t size) {
    size_t usual = arena->chunks ? 2 * arena->chunks->size : FIRST_CHUNK_BYTES;
    size_t room = MAX(size, MIN(usual, LARGEST_CHUNK_BYTES));
    struct arena_chunk *chunk = memory_new(1, sizeof *chunk + room);
    if (!chunk)
        return false;
    chunk->previous = arena->chunks;
    chunk->size = room;
    *arena = (struct arena){chunk, (char *)chunk->data, room};
    return true;
}

struct span arena_keep(struct arena *arena, struct span bytes) {
    char *copy = bytes.size ? arena_alloc(arena, bytes.size + 1) : NULL;
    return copy ? (struct span){memcpy(copy, bytes.data, bytes.size), bytes.size} : span_of("");
}

void arena_free(struct arena *arena) {
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    *arena = (struct arena){0};
}
