/* One page that works offline: the files in page/, with a trace's data put into them. */
#pragma once

#include "exporters/html/page_rows.h"
#include "exporters/html/tracks.h"

/* Zeroed, it is ready. */
struct document {
    struct json data; /* the open object that the script reads */
    struct page_rows page;
    struct axis axis;
    struct tracks tracks;
    size_t start;
};

/* Writes the page as far as its data, and the rows into that. The axis is to be found by then. */
void document_begin(struct document *document, struct buffer *out, const struct call_tree *tree);

/* How many more bytes the page may take. */
size_t document_room(const struct document *document);

bool document_finish(struct document *document, tracemill_error *error);
void document_free(struct document *document);
