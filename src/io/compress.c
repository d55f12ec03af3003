#include "io/compress.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "base/limits.h"

enum { STEP_BYTES = 64 * KIB, GZIP_WINDOW = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

struct compressor {
    ZSTD_CCtx *zstd; /* NULL for gzip */
    z_stream gzip;
    struct buffer out;
};

enum compression compression_take_extension(struct span *name) {
    return span_take_suffix(name, ".gz")    ? COMPRESSION_GZIP
           : span_take_suffix(name, ".zst") ? COMPRESSION_ZSTD
                                            : COMPRESSION_NONE;
}

struct compressor *compressor_open(enum compression compression) {
    struct compressor *compressor = memory_new(1, sizeof *compressor);
    if (!compressor)
        return NULL;
    if (compression == COMPRESSION_ZSTD && (compressor->zstd = ZSTD_createCCtx())) {
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
        return compressor;
    }
    if (compression == COMPRESSION_GZIP &&
        deflateInit2(&compressor->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
        return compressor;
    memory_note_failure();
    free(compressor);
    return NULL;
}

/* Each of these two fills up to STEP_BYTES of room, and says whether it has more to do. */
static bool step_gzip(struct compressor *compressor, struct span *bytes, bool is_last) {
    z_stream *stream = &compressor->gzip;
    uInt offered = (uInt)MIN(bytes->size, STEP_BYTES);
    stream->next_in = (Bytef *)bytes->data;
    stream->avail_in = offered;
    stream->next_out = (Bytef *)compressor->out.data + compressor->out.size;
    stream->avail_out = STEP_BYTES;
    int status = deflate(stream, is_last && offered == bytes->size ? Z_FINISH : Z_NO_FLUSH);
    *bytes = span_after(*bytes, offered - stream->avail_in);
    compressor->out.size += STEP_BYTES - stream->avail_out;
    return status == Z_OK && (is_last || bytes->size);
}

static bool step_zstd(struct compressor *compressor, struct span *bytes, bool is_last) {
    ZSTD_inBuffer in = {bytes->data, bytes->size, 0};
    ZSTD_outBuffer out = {compressor->out.data + compressor->out.size, STEP_BYTES, 0};
    size_t left =
        ZSTD_compressStream2(compressor->zstd, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left)) {
        memory_note_failure();
        return false;
    }
    *bytes = span_after(*bytes, in.pos);
    compressor->out.size += out.pos;
    return bytes->size || (is_last && left);
}

struct span compressor_take(struct compressor *compressor, struct span bytes, bool is_last) {
    compressor->out.size = 0;
    while (buffer_reserve(&compressor->out, STEP_BYTES) &&
           (compressor->zstd ? step_zstd : step_gzip)(compressor, &bytes, is_last))
        continue;
    return buffer_span(&compressor->out);
}

void compressor_close(struct compressor *compressor) {
    if (!compressor)
        return;
    if (compressor->zstd)
        ZSTD_freeCCtx(compressor->zstd);
    else
        deflateEnd(&compressor->gzip);
    buffer_free(&compressor->out);
    free(compressor);
}
