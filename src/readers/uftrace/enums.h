/* The enum types that uftrace knows the names of values from. A zeroed set is empty. */
#pragma once

#include "base/buffer.h"
#include "base/pool.h"

struct enumerator {
    int64_t value;
    size_t order; /* of definition */
    const char *name;
};

struct enum_type {
    VECTOR(struct enumerator) enumerators; /* the largest first */
};

struct enum_set {
    struct pool names;
    VECTOR(struct enum_type) types; /* of those names */
    struct arena arena;
};

/* Takes "enum colour {RED,GREEN=5}", or several with ";" between. The first of a name holds. */
void enums_define(struct enum_set *set, struct span definitions);

/* NULL if there is none. */
const struct enum_type *enums_find(const struct enum_set *set, struct span name);

/* Adds "GREEN", or for flags "WRITE|READ+0x10". The type may be NULL. */
void enum_add_value(struct buffer *out, const struct enum_type *type, int64_t value);

void enums_free(struct enum_set *set);
