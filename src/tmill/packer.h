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
    struct buffer head;         /* the payload, or in an events block its start */
    struct buffer columns[COLUMNS];
};

struct packer {
    /* The second thread's while there are jobs to do, and otherwise the owner's. */
    struct output *output;
    struct libdeflate_compressor *compressors[EFFORTS];
    struct buffer raw, stored;
    uint32_t next_number, link;
    uint64_t offset;
    VECTOR(uint64_t) segment_offsets;
    tracemill_error failure;

    struct block_job jobs[PACKER_QUEUE]; /* each the second thread's from submitted to completed */
    bool threaded;                       /* the owner's, like `thread` */
    pthread_t thread;

    /* Guarded by `lock`. */
    size_t submitted, completed;
    bool stopping, failed;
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
