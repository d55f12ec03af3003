/* What a perf.data says of its recording: in its header and features, or when piped, in records. */
#pragma once

#include "readers/perf_data/decoder.h"

enum { PIPED_HEADER_BYTES = 16 };

struct perf_header_facts {
    bool is_big_endian;
    struct interval data; /* it ends at UNKNOWN if perf did not finish the file */
    bool is_in_folder;    /* as `perf record --threads` leaves it */
    uint64_t cut_feature; /* the offset of the first that the file lacks, or 0 */
    unsigned cpus;        /* or 0 */
};

struct perf_description {
    struct reader *reader;
    struct perf_decoder *decoder;
    struct perf_header_facts facts;
};

/* Reads all that is not data from a whole file. False, with the reader's error set, if it cannot.
 */
bool perf_read_header(struct perf_description *description, int fd, uint64_t file_size);

/* Takes one of perf's own records. */
void perf_describe(struct perf_description *description, const struct perf_record *record);

/* In features.c. */
void perf_take_feature(struct perf_description *description, uint64_t feature, struct fields body);

/* How old releases of perf name events: a configuration, and then the name. */
void perf_take_event_type(struct perf_events *events, struct fields type);

enum perf_feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_MACHINE = 6,
    FEATURE_CPUS = 7,
    FEATURE_EVENTS = 12,
    FEATURE_FOLDER = 24,
    FEATURES = 256,
};
