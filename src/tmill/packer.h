/* Compresses blocks and writes them in order, on a second thread while the first reads on. */
#pragma once

#include <libdeflate.h>
#include <pthread.h>

#include "io/output.h"
#include "tmill/block.h"
#include "tmill/columns.h"

/* Enough for the reader to run ahead while a block with many new table entries is compressed. */
enum { PACKER_QUEUE = 3 };

enum effort { EFFORT_LEAST, EFFORT_SOME, EFFORT_MOST, EFFORTS };

struct block_job {
    struct block_header header; /* the caller sets the type, the flags and samples_before */
    struct buffer columns[COLUMNS];
    size_t column_count; /* or 0: the payload is columns[0], with no length before it */
};

struct packer {
    struct output *output;
    struct libdeflate_compressor *compressors[EFFORTS];
    struct buffer raw, stored;
    uint32_t next_number, link;
    uint64_t offset;
    VECTOR(uint64_t) segment_offsets;
    tracemill_error failure;

    struct block_job jobs[PACKER_QUEUE];
    size_t submitted, completed;
    bool threaded, stopping, failed;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

/* Writes the file header. */
void packer_open(struct packer *packer, struct output *output);

/* Starts the second thread. Without one, the bytes are the same and only come later. */
void packer_go_parallel(struct packer *packer);

/* An empty job to fill in and submit. NULL if an earlier one failed. */
struct block_job *packer_next_job(struct packer *packer, tracemill_error *error);
void packer_submit(struct packer *packer);

/* Waits until all that was submitted is written. Only then may offsets be read. */
bool packer_wait(struct packer *packer, tracemill_error *error);

void packer_close(struct packer *packer);
