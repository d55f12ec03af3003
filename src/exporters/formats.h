/* The output formats. formats/exports.md says what each carries. */
#pragma once

#include "model/sink.h"

extern const struct sink_format folded_sink, jsonl_sink, csv_sink, pprof_sink, speedscope_sink,
    perfetto_sink, chrome_sink, callgrind_sink, html_sink, sqlite_sink;

/* What `dump` prints. It is for people, so it is not among the formats to convert to. */
extern const struct sink_format listing_sink;

/* Ends in NULL. */
extern const struct sink_format *const sink_formats[];

/* The format of that name, or for a NULL name the one that the path's extension stands for. */
const struct sink_format *sink_format_for(const char *name, const char *path,
                                          tracemill_error *error);
