/*
 * Packs and writes one block of events on a second thread, while the first encodes the next. Only
 * finished columns change cores, and they are a small part of the size of the events.
 */
#pragma once

#include <pthread.h>

#include "tmill/packer.h"

/* Zeroed, it is idle. From start until wait, all of it and the packer are the second thread's. */
struct background_packer {
    struct packer *packer;
    struct block_header header;
    struct buffer columns[COLUMNS];
    struct output *real_output;
    struct output output; /* stands in for that, which the first thread goes on checking */
    struct memory_account account;
    tracemill_error failure;
    pthread_t thread;
    bool is_running;
};

/* Takes the columns, and leaves empty ones. Without a thread, it does the work at once. */
void background_packer_start(struct background_packer *background, struct packer *packer,
                             struct block_header header, struct buffer columns[COLUMNS]);

/* Call it before any other use of the packer. False if a block could not be written. */
bool background_packer_wait(struct background_packer *background, tracemill_error *error);

/* It waits first. */
void background_packer_free(struct background_packer *background);
