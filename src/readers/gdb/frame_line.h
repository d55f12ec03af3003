/* One frame of a GDB backtrace: `#1  0x10 in NAME (ARGUMENTS) at FILE:LINE`. */
#pragma once

#include "model/cache.h"

/* Parts of a frame, from any text format. */
struct frame_text {
    uint64_t address, line;
    bool has_address;
    struct span function, file, library;
    const struct mapping *mapping; /* if it is known, it stands for the library */
};

enum frame_form {
    FRAME_NO_ARGUMENTS,   /* no argument list starts: not a frame, unless it is wrapped */
    FRAME_OPEN_ARGUMENTS, /* the name is whole, but the list does not end */
    FRAME_NO_PLACE,       /* a whole frame, but "at" or "from" may follow on the next line */
    FRAME_WHOLE,
};

/* Takes "#1  " from the start of a line. */
bool frame_take_level(struct span *line, uint64_t *level);

/* Parses what follows the level. */
enum frame_form frame_line_parse(struct span text, struct frame_text *frame);

/* Splits "FILE:LINE". Text without a line number is all file. */
void frame_text_set_position(struct frame_text *frame, struct span position);

const struct frame *frame_text_intern(struct tables *tables, const struct frame_text *text);

/* Threads that wait print the same lines round after round. A zeroed cache is empty. */
struct frame_cache {
    struct cache lines; /* by key the lines, and by their numbers the frames */
    size_t bytes;
};

/* frame_line_parse(), which also interns the frame if it is FRAME_WHOLE. */
enum frame_form frame_cache_parse(struct frame_cache *cache, struct tables *tables,
                                  struct span text, const struct frame **frame);

void frame_cache_free(struct frame_cache *cache);
