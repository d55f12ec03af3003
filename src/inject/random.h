/* The random choices of a run, which the campaign's seed fixes. */
#pragma once

#include <stdint.h>

struct random_stream {
    uint64_t state;
};

/* Each run has a stream for each purpose, so that timing cannot shift one choice by another. */
enum random_purpose { FOR_MOMENT, FOR_THREAD, FOR_FAULT, FOR_WORD };

struct random_stream random_for(uint64_t seed, uint64_t run, enum random_purpose purpose);

/* Evenly from 0 to `count` - 1, or 0 if there is no such number. */
uint64_t random_below(struct random_stream *random, uint64_t count);
