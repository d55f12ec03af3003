#include "base/vector.h"

#include <stdint.h>

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed > SIZE_MAX / 2 / item_size) {
        memory_note_failure();
        return items;
    }
    size_t grown = MAX(needed, *capacity + *capacity / 2 + 8);
    void *moved = memory_resize(items, grown * item_size);
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}
