/*
 * Bytes put aside to be read back later: in memory while they are few, then in a nameless file
 * under $TMPDIR. A zeroed spool is empty. Failures are sticky, and spool_check() reports them.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "io/input.h"

struct spool {
    struct buffer tail;
    uint64_t written;
    int fd;
    bool has_file;
    int failure_errno;
};

void spool_add(struct spool *spool, const void *data, size_t size);

/* Adds all the rest of an input. */
bool spool_add_input(struct spool *spool, struct input *input, tracemill_error *error);

/* Puts all into the file, which is then `fd`. */
void spool_flush(struct spool *spool);

static inline uint64_t spool_size(const struct spool *spool) {
    return spool->written + spool->tail.size;
}

/* Returns how many bytes it read. */
size_t spool_read(struct spool *spool, uint64_t offset, void *into, size_t size);

/* Reads the spool from its start. The spool must outlive the input. NULL if there is no memory. */
struct input *spool_input(struct spool *spool, const char *name);

bool spool_check(const struct spool *spool, tracemill_error *error);
void spool_free(struct spool *spool);

struct strand_piece {
    uint64_t offset;
    size_t size;
};

/* One of many interleaved sequences of records that share a spool. A zeroed strand is empty. */
struct strand {
    struct buffer tail; /* append whole records here, then call strand_settle() */
    VECTOR(struct strand_piece) pieces;
};

void strand_settle(struct strand *strand, struct spool *spool);

/* Loads the piece numbered `index`, which holds whole records. False past the last one. */
bool strand_load(const struct strand *strand, struct spool *spool, size_t index,
                 struct buffer *into);

void strand_free(struct strand *strand);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);

/* A file in $TMPDIR that has no name, or -1. */
int temporary_file(void);

/* The same with a name, which the caller is to unlink at once. */
int temporary_file_named(struct buffer *path);

/* Describes errno, for trouble with such a file. */
bool fail_temporary(tracemill_error *error);
