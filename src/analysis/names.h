/* What a function's name says: its short form, whose code it is, and what else it may be called. */
#pragma once

#include "base/buffer.h"

/* Whether a name is the pattern, or fits it as a glob. The name may be NULL. */
bool name_matches(const char *pattern, const char *name);

/* The same for a function, whose parameters the pattern may leave out. */
bool function_matches(const char *pattern, const char *name);

/* Adds the name without its return type, template arguments and parameters. */
void name_add_bare(struct buffer *out, struct span name);

/* The C library has many names for each call: __GI___poll, __libc_accept, poll@GLIBC_2.2.5. */
struct span name_without_aliasing(struct span name);

/* Adds the name without what differs between builds of one source: clones' suffixes, and hashes. */
void name_add_stable(struct buffer *out, struct span name);

/* Adds only what debuggers and symbol tables agree on. Overloads come out alike. */
void name_add_loose(struct buffer *out, struct span name);

/* Whether code is of a language's own library or runtime. Any of the three may be NULL. */
bool is_runtime_code(const char *function, const char *module, const char *file);
