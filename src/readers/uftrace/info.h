/* The `info` file: a binary header, and lines of "key:value". */
#pragma once

#include "readers/uftrace/files.h"

#define INFO_MAGIC "Ftrace!"

enum feature {
    FEATURE_KERNEL = 1 << 2,
    FEATURE_RELATIVE_SYMBOLS = 1 << 5,
};

struct info {
    struct machine machine;
    uint64_t features;
    struct pool keys;
    VECTOR(struct span) values; /* of those keys */
    struct arena arena;
};

/* Also notes the program, how it ended, and uftrace's version. */
bool info_read(struct info *info, struct reader *reader);

/* Empty if there is no such line. A key within a section is written as "taskinfo:tids". */
struct span info_value(const struct info *info, const char *key);

void info_free(struct info *info);
