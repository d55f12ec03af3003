#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static _Thread_local struct memory_account *charged;

struct memory_account *memory_charge(struct memory_account *account) {
    struct memory_account *before = charged;
    charged = account;
    return before;
}

static void *noted(void *block) {
    if (!block)
        memory_note_failure();
    return block;
}

void *memory_new(size_t count, size_t size) {
    return noted(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *block, size_t size) {
    return noted(realloc(block, size ? size : 1));
}

char *memory_copy_text(const char *text) {
    return noted(strdup(text));
}

void memory_note_failure(void) {
    if (charged)
        charged->failed = true;
}

bool memory_has_failed(void) {
    return charged && charged->failed;
}

bool memory_check(struct tracemill_error *error) {
    return !memory_has_failed() || fail_memory(error);
}
