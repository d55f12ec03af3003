/* What the tests share. They run from the root of the repository. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* base/error.h has its own */
#include "pipeline/trace.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        static struct memory_account account;                                                      \
        memory_charge(&account);                                                                   \
        return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                           \
    }

/* The bytes of a string literal, which may hold NULs. */
#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

#define assert_span(actual, expected) assert_string_equal(span_text(actual), expected)

/* The span as a C string, valid until the next call. */
const char *span_text(struct span span);

/* A file in memory. It is closed with scratch_close(). */
struct scratch {
    int fd;
    char path[32];
};

struct scratch scratch_open(struct span contents);
void scratch_read(const struct scratch *file, struct buffer *into);
void scratch_close(const struct scratch *file);

void read_file(const char *path, struct buffer *into);

/* All that reading a trace gave. */
struct reading {
    struct buffer jsonl, findings; /* findings as "kind@place " */
    uint64_t missing;
    size_t warning_count;
    tracemill_error error;
};

/* The options may be NULL. */
struct reading read_trace(struct span bytes, const struct trace_options *options);
void reading_free(struct reading *reading);

/* A seeded generator: a number below `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);
