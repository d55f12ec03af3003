/* One page that works offline: the files in page/, with a trace's data put into them. */
#pragma once

#include "exporters/html/scene.h"
#include "exporters/html/tracks.h"

/* Zeroed, it is ready. */
struct document {
    struct json data; /* the open object that the script reads */
    struct scene scene;
    struct axis axis;
    struct tracks tracks;
    size_t start;
};

/* Writes the page as far as its data, and the scene into that. The axis is to be found by then. */
void document_begin(struct document *document, struct buffer *out, struct function_table *table);

/* How many more bytes the page may take. */
size_t document_room(const struct document *document);

bool document_finish(struct document *document, tracemill_error *error);
void document_free(struct document *document);
