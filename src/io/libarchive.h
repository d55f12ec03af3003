/* The functions of libarchive, which is loaded when an input first needs it. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

#define LIBARCHIVE_FUNCTIONS(X)                                                                    \
    X(read_new)                                                                                    \
    X(read_support_filter_xz)                                                                      \
    X(read_support_filter_lz4)                                                                     \
    X(read_support_filter_bzip2)                                                                   \
    X(read_support_format_raw)                                                                     \
    X(read_support_format_empty)                                                                   \
    X(read_support_format_tar)                                                                     \
    X(read_support_format_zip)                                                                     \
    X(read_set_seek_callback)                                                                      \
    X(read_open)                                                                                   \
    X(read_next_header)                                                                            \
    X(read_data)                                                                                   \
    X(read_data_block)                                                                             \
    X(read_free)                                                                                   \
    X(filter_bytes)                                                                                \
    X(error_string)                                                                                \
    X(entry_pathname)                                                                              \
    X(entry_hardlink)                                                                              \
    X(entry_filetype)                                                                              \
    X(entry_size)

struct libarchive {
#define MEMBER(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBARCHIVE_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* `name` is of the input that needs it. */
bool libarchive_load(struct libarchive *lib, const char *name, tracemill_error *error);
