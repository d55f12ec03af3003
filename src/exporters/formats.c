#include "exporters/formats.h"

#include <strings.h>

#include "tmill/tmill.h"

/* Where two extensions match, the earlier wins: .speedscope.json before .json. */
const struct sink_format *const sink_formats[] = {
    &tmill_sink,  &html_sink,      &folded_sink, &pprof_sink, &speedscope_sink, &perfetto_sink,
    &chrome_sink, &callgrind_sink, &csv_sink,    &jsonl_sink, &sqlite_sink,     NULL,
};

static bool has_extension(struct span path, const struct sink_format *format) {
    if (!format->binary)
        compression_take_extension(&path);
    for (const char *const *extension = format->extensions; *extension; extension++) {
        size_t size = strlen(*extension);
        if (path.size >= size && !strncasecmp(path.data + path.size - size, *extension, size))
            return true;
    }
    return false;
}

const struct sink_format *sink_format_for(const char *name, const char *path,
                                          tracemill_error *error) {
    for (const struct sink_format *const *format = sink_formats; *format; format++)
        if (name ? !strcmp(name, (*format)->name) : has_extension(span_of(path), *format))
            return *format;
    struct buffer names = {0};
    for (const struct sink_format *const *format = sink_formats; *format; format++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*format)->name);
    if (name)
        error_set(error, TRACEMILL_USAGE, "no output format is called '%s'; choose from %s", name,
                  buffer_text(&names));
    else
        error_set(error, TRACEMILL_USAGE, "%s: its name gives no format; choose from %s",
                  strcmp(path, "-") ? path : "standard output", buffer_text(&names));
    buffer_free(&names);
    return NULL;
}
