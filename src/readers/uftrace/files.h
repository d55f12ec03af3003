/* The files of uftrace's folder: opening them, and what is common to reading them. */
#pragma once

#include "base/cursor.h"
#include "model/source.h"

enum { MAX_TEXT_FILE_BYTES = 256 * MIB };

/* What the recording machine was like. */
struct machine {
    bool is_big_endian, is_arm32;
    uint8_t word_size;
};

/* A number of at most 8 bytes, in the machine's order. */
uint64_t machine_take(const struct machine *machine, struct cursor *cursor, size_t width);

/* Zeroed, it is closed. */
struct folder_file {
    struct reader *reader;
    struct buffer path;
    struct input *input; /* NULL if the folder has no regular file of that name */
    uint64_t line;       /* the number of the latest one */
    bool is_cut;         /* inside a line */
};

/* Closes any earlier file. A missing file is no error. */
bool folder_file_open(struct folder_file *file, struct reader *reader, const char *name_format, ...)
    PRINTF_LIKE(3);

/* Gives the next whole line, valid until the next call. One that is cut short is a finding. */
bool file_next_line(struct folder_file *file, struct span *line);

/* Where the file has been read to: a line, or an offset with the bytes around it. */
struct finding file_at_line(const struct folder_file *file, enum finding_kind kind);
struct finding file_at_offset(const struct folder_file *file, enum finding_kind kind);

/* Reports that the file is missing, and what follows from that. */
void file_report_missing(const struct folder_file *file, const char *consequence);

/* False if reading it had failed. */
bool folder_file_close(struct folder_file *file);

/* The same, where the result does not matter. */
void folder_file_free(struct folder_file *file);

typedef VECTOR(uint64_t) number_list;

/* Adds N, in order, for each file in the folder that is called PREFIX, N and ".dat". */
bool folder_list_numbered(struct reader *reader, const char *prefix, number_list *numbers);

/* What follows the last slash. Unlike span_base_name(), it knows no other separator. */
struct span path_file_name(struct span path);

/* Takes the text up to the next separator, and that. False if there is no text left. */
bool take_item(struct span *list, const char *separator, struct span *item);
