/* The ways to write a function's name. functions/pattern.h matches each of them. */
#pragma once

#include "base/buffer.h"
#include "base/ranking.h"
#include "model/event.h"

/* Stands for what was left out of a name. */
#define ELLIPSIS "..."

/* Adds the name without its return type, template arguments and parameters. */
void name_add_bare(struct buffer *out, struct span name);

/* The C library has many names for each call: __GI___poll, __libc_accept, poll@GLIBC_2.2.5. */
struct span name_without_aliasing(struct span name);

/* Whether a frame's function has such a name. */
bool frame_has_alias(const struct frame *frame);

/* Adds the bare name, and for an alias the call that it stands for. */
void name_add_short(struct buffer *out, struct span name, bool is_alias);

/* Adds the name with nothing in its brackets but ellipses, and the words at the `telling` bytes. */
void name_add_outline(struct buffer *out, struct span name, const id_list *telling);

/* Adds the name in about `room` bytes, with an ellipsis for each part that does not fit. */
void name_add_elided(struct buffer *out, struct span name, size_t room);

/* Adds the name without what differs between builds of one source: clones' suffixes, and hashes. */
void name_add_stable(struct buffer *out, struct span name);

/* Adds only what debuggers and symbol tables agree on. Overloads come out alike. */
void name_add_loose(struct buffer *out, struct span name);
