/* The input formats, and how an input's format is told from its content. */
#pragma once

#include "model/source.h"

extern const struct reader_format gdb_reader, mi_log_reader, eu_stack_reader, coredump_reader,
    lldb_reader, sanitizer_reader, chromium_reader, tombstone_reader, apple_reader,
    backtrace_symbols_reader, glog_reader, forrtl_reader, go_reader, java_reader, cortex_m_reader,
    esp_idf_reader, wallclock_reader, uftrace_reader, folded_reader, perf_script_reader,
    perf_data_reader, pprof_reader, gmon_reader, tmill_reader, addresses_reader, swo_reader,
    uftrace_folder_reader, gperftools_reader, pprof_text_reader, core_reader;

/* Ends in NULL. */
extern const struct reader_format *const reader_formats[];

const struct reader_format *reader_format_named(const char *name, tracemill_error *error);

/* Peeks at LOOK_AHEAD_BYTES of a text, and on to the end of the line that they stop in. */
struct span reader_look_ahead(struct input *input);

/*
 * May consume lines from the start of a text, but only such as belong to no record. If it fails,
 * `is_unknown` says whether that has no cause but that no format fits.
 */
const struct reader_format *reader_format_detect(struct lines *lines, bool *is_unknown,
                                                 tracemill_error *error);
