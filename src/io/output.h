/* A buffered destination. A regular file appears whole when it is committed, or not at all. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "io/compress.h"

struct output {
    struct buffer pending; /* writers append here, then call output_drain() */
    const char *name;
    int fd;
    int failure_errno;             /* of a write that failed, after which nothing is committed */
    struct compressor *compressor; /* or NULL */
    char *volatile temporary_path; /* for a signal handler to remove */
    char *final_path;
    bool replaces;
    size_t unsent;      /* bytes of such a file that are not yet on their way to the disk */
    bool changes_hands; /* the file that it replaces has an owner or a group that it cannot have */
};

/*
 * Opens a file, or standard output for "-". A device, a named pipe, and an open file such as
 * /dev/stdout are written in place.
 */
bool output_open(struct output *output, const char *path, tracemill_error *error);

/* Before anything is written. */
void output_compress(struct output *output, enum compression compression);

/* False if a write or an allocation has failed. */
bool output_check(const struct output *output, tracemill_error *error);

/* Writes the pending bytes if there are enough to be worth a system call. Fails without memory. */
bool output_drain(struct output *output, tracemill_error *error);
bool output_flush(struct output *output, tracemill_error *error);

/* Gives the file its name now, for a recording that must survive its writer. */
bool output_publish(struct output *output, tracemill_error *error);

/* Flushes, publishes and closes. */
bool output_commit(struct output *output, tracemill_error *error);

/* Removes a file that has been published. */
void output_withdraw(struct output *output);

/* Frees the output, and removes the file unless it was published. */
void output_close(struct output *output);

/* Whether two paths name one existing regular file. "-" is the standard stream on that side. */
bool output_is_input(const char *output_path, const char *input_path);

/* Writes all the bytes; on failure, errno says why. */
bool write_fully(int fd, struct span bytes);
