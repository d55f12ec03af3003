#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static _Thread_local bool allocation_failed;

static void *noted(void *block) {
    if (!block)
        allocation_failed = true;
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
    allocation_failed = true;
}

bool memory_take_failure(void) {
    bool failed = allocation_failed;
    allocation_failed = false;
    return failed;
}

bool memory_check(struct tracemill_error *error) {
    return !allocation_failed || fail_memory(error);
}
