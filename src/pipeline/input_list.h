/*
 * What makes one input, for every command: a file, a folder that a format owns, or the streams of
 * one capture. An archive stands for the folder that it holds.
 */
#pragma once

#include "io/archive_folder.h"
#include "pipeline/origin.h"

struct listed_input {
    const char *name, *relative_name; /* of its leading file */
    origin_list files;
};

/* A zeroed list is empty. */
struct input_list {
    VECTOR(struct listed_input) inputs;
    size_t symbol_file_count; /* that were found in folders, and left out */

    origin_list origins;
    VECTOR(struct archive_folder) archives;
    struct file_list members; /* of those */
    struct arena arena;
};

/*
 * Looks into the files, which must outlive the list. One that cannot be read is an input too, and
 * fails when it is opened. `format` is the name of the files' format, or NULL.
 */
bool input_list_make(struct input_list *list, const struct file_list *files, const char *format,
                     tracemill_error *error);

/* Removes what was unpacked. */
void input_list_free(struct input_list *list);
