/* Cuts a file's data into records, and unpacks those that `perf record -z` has compressed. */
#pragma once

#include <zstd.h>

#include "model/source.h"
#include "readers/perf_data/record.h"

/* A zeroed stream needs its first four members. */
struct record_stream {
    struct input *input;
    uint64_t end;     /* of the data, or UNKNOWN for the end of the input */
    const char *file; /* its name, if that is not the reader's input's; or NULL */
    bool is_big_endian;

    bool has_ended, is_cut;
    uint64_t trailing_bytes; /* that follow the last record, and are no part of its size */

    /* One Zstandard stream runs through all compressed records, and a record may straddle two. */
    ZSTD_DStream *unpacker;
    struct buffer packed, unpacked;
    size_t packed_at, unpacked_at;
    uint64_t packed_offset;
    bool may_unpack_more, has_lost_step;
};

/*
 * The next record, valid until the next call. False if there is none this time: at the end, or
 * after reporting damage.
 */
bool record_stream_next(struct record_stream *stream, struct reader *reader,
                        struct perf_record *record);

void record_stream_free(struct record_stream *stream);
