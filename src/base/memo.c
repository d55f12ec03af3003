#include "base/memo.h"

bool memo_extend(struct memo *memo, size_t size) {
    if (size > memo->capacity)
        memo->values = vector_grow(memo->values, &memo->capacity, size, 1);
    if (size > memo->capacity)
        return false;
    memset(memo->values + memo->size, 0, size - memo->size);
    memo->size = size;
    return true;
}

void memo_free(struct memo *memo) {
    free(memo->values);
    *memo = (struct memo){0};
}
