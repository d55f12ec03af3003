/* Sorts interned strings as strcmp() would, several times as fast as qsort() does millions. */
#pragma once

#include "base/pool.h"

struct sorted_text {
    uint64_t word; /* the sort's own: the next eight bytes, so that it seldom touches the text */
    const char *text;
};

/* The strings have no NUL in them. Without memory, it leaves them in some order. */
void text_sort(struct sorted_text *texts, size_t count);
