/* The files that operands stand for. A folder is all the files under it, in order of name. */
#pragma once

#include "model/source.h"

struct listed_file {
    const char *path;
    const char *name;                  /* for messages: never in a private folder */
    const char *relative_name;         /* from below its operand's folder, or its last part */
    size_t folder_number;              /* the same for neighbours; 0 for a file that was named */
    const struct reader_format *owner; /* whose key file this is; it then stands for its folder */
};

/* A zeroed list is empty. */
struct file_list {
    VECTOR(struct listed_file) files;
    VECTOR(const char *) paths; /* of those files, and of the others in a folder that is owned */
    size_t folder_count;
    const char *first_operand;
    const struct reader_format *const *formats; /* that may own folders: NULL but in tests */
    struct arena arena;
};

/* Leaves out hidden files, and the folder `excluded`, which may be NULL. */
bool file_list_add(struct file_list *list, const char *operand, const char *excluded,
                   tracemill_error *error);

/* Adds the files of an archive, which was unpacked into that folder. There may be none. */
bool file_list_add_members(struct file_list *list, const struct listed_file *archive,
                           const char *folder, tracemill_error *error);

/* Fails if that path is one of the files. */
bool file_list_allows_output(const struct file_list *list, const char *path,
                             tracemill_error *error);

void file_list_free(struct file_list *list);
