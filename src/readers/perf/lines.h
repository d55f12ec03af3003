/* The lines of `perf script`, taken apart. formats/profiles.md has the grammar. */
#pragma once

#include "model/event.h"
#include "readers/text/line_key.h"

/* A sample's first line, or that of a record. What it does not have is UNKNOWN or empty. */
struct perf_header {
    struct span name;
    uint64_t pid, tid, cpu, time_ns, period;
    struct span event;
    struct span rest; /* a frame, a tracepoint's fields, or a PERF_RECORD_ */
};

bool perf_parse_header(struct span line, struct perf_header *header);

/* Whether no other program would write that line. */
bool perf_header_is_telling(const struct perf_header *header);

struct perf_frame {
    uint64_t place; /* an address, or an offset in the module's file */
    struct span function, module;
    bool is_inlined, has_module;
};

bool perf_parse_frame(struct span line, struct perf_frame *frame);

/* The same in two steps, of which the second is needed once for each key. */
struct perf_frame_line {
    uint64_t place;
    struct span symbol;  /* the rest */
    struct line_key key; /* of that, less the offset in the function */
};

bool perf_split_frame(struct span line, struct perf_frame_line *frame);
void perf_parse_symbol(struct span line, struct perf_frame *frame);

struct perf_mapping {
    uint64_t pid, address, size, offset;
    struct span path, build_id;
    bool is_code;
};

/* From what follows PERF_RECORD_MMAP or PERF_RECORD_MMAP2. */
bool perf_parse_mapping(struct span text, struct perf_mapping *mapping);

/* Takes "PID/TID", or with ':' "PID:TID". An id of -1 is UNKNOWN. */
bool perf_take_ids(struct span *text, const char *separator, uint64_t *pid, uint64_t *tid);
