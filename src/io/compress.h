/* Compression of an output, as its bytes come. */
#pragma once

#include "base/buffer.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

/* Takes ".gz" or ".zst" off the end of a file's name. */
enum compression compression_take_extension(struct span *name);

static inline enum compression compression_of_name(struct span name) {
    return compression_take_extension(&name);
}

struct compressor;

/* NULL if there is no memory. */
struct compressor *compressor_open(enum compression compression);

/* What is ready to be written, valid until the next call. Only memory can fail, which is noted. */
struct span compressor_take(struct compressor *compressor, struct span bytes, bool is_last);

void compressor_close(struct compressor *compressor);
