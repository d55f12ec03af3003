#include "exporters/html/document.h"

#include "exporters/html/spans.h"

static const unsigned char page_html[] = {
#include "page.html.bytes"
};
static const unsigned char page_css[] = {
#include "page.css.bytes"
};
static const unsigned char page_js[] = {
#include "page.js.bytes"
};

enum { LARGEST_PAGE = 4990000 };

#define STYLE_PLACE "/* page.css */"
#define DATA_PLACE "\"the trace\""
#define SCRIPT_PLACE "/* page.js */"

/* Copies the template from after one placeholder up to the next. NULL stands for either end. */
static void add_template(struct buffer *out, const char *from, const char *to) {
    struct span part = {(const char *)page_html, sizeof page_html};
    if (from)
        span_split(part, from, NULL, &part);
    if (to)
        span_split(part, to, &part, NULL);
    buffer_add_span(out, part);
}

void document_begin(struct document *document, struct buffer *out, const struct call_tree *tree) {
    document->start = out->size;
    add_template(out, NULL, STYLE_PLACE);
    buffer_add(out, page_css, sizeof page_css);
    add_template(out, STYLE_PLACE, DATA_PLACE);
    document->data = (struct json){.out = out, .in_html = true};
    json_open_object(&document->data, NULL);
    document->page.tree = tree;
    page_rows_build(&document->page);
    json_page_rows(&document->data, &document->page);
    json_axis(&document->data, &document->axis, &tree->table->part);
    json_tracks(&document->data, &document->tracks, &document->axis);
}

size_t document_room(const struct document *document) {
    size_t used = document->data.out->size - document->start + sizeof page_js + sizeof page_html;
    return LARGEST_PAGE - MIN(used, LARGEST_PAGE);
}

bool document_finish(struct document *document, tracemill_error *error) {
    struct buffer *out = document->data.out;
    if (!json_spans(&document->data, &document->page, &document->axis, document_room(document),
                    error))
        return false;
    json_close_object(&document->data);
    add_template(out, DATA_PLACE, SCRIPT_PLACE);
    buffer_add(out, page_js, sizeof page_js);
    add_template(out, SCRIPT_PLACE, NULL);
    return memory_check(error);
}

void document_free(struct document *document) {
    page_rows_free(&document->page);
    axis_free(&document->axis);
    tracks_free(&document->tracks);
}
