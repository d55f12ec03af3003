#include "base/memo.h"

/* Entries mostly arrive one by one, and a call for each would cost more than the zeros. */
bool memo_zero_ahead(struct memo *memo, size_t size) {
    enum { AHEAD_BYTES = 1024 };
    if (size > memo->capacity)
        memo->values = vector_grow(memo->values, &memo->capacity, size, 1);
    if (size > memo->capacity)
        return false;
    size = MIN(size + AHEAD_BYTES, memo->capacity);
    memset(memo->values + memo->zeroed, 0, size - memo->zeroed);
    memo->zeroed = size;
    return true;
}
void memo_free(struct memo *memo) {
    free(memo->values);
    *memo = (struct memo){0};
}
