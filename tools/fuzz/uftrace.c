/*
 * The reader of uftrace's folder. The input is its files, each as SEPARATOR, a name, a line feed
 * and the contents. What the reader accepts must also survive an exporter.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "pipeline/trace.h"
#include "readers/uftrace/files.h"

#define SEPARATOR "\n==> "

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_file(int folder, struct span name, struct span contents) {
    char text[NAME_MAX + 1];
    snprintf(text, sizeof text, "%.*s", SPAN_FORMAT(path_file_name(name)));
    int fd = openat(folder, text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        return;
    write_fully(fd, contents);
    close(fd);
}

static void read_folder(const char *folder, size_t choice) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/info", folder);
    if (access(path, F_OK))
        snprintf(path, sizeof path, "%s/task.txt", folder);
    struct trace_options options = {.format = "uftrace-data", .restart_weight = choice % 5 == 0};
    size_t formats = 1;
    while (sink_formats[formats])
        formats++;
    tracemill_error error = {0};
    struct output output = {.name = "nowhere", .fd = open("/dev/null", O_WRONLY)};
    struct trace *trace = trace_open((const char *[]){path}, 1, &options, &error);
    if (trace)
        trace_write(trace, sink_formats[choice % formats],
                    (struct sink){.output = &output, .with_findings = true}, &error);
    trace_close(trace);
    output_close(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[] = P_tmpdir "/tracemill-fuzz-XXXXXX";
    DIR *folder = mkdtemp(path) ? opendir(path) : NULL;
    if (!folder)
        abort();
    struct span files = {(const char *)data, size};
    for (struct span file, name; take_item(&files, SEPARATOR, &file);)
        if (span_split(file, "\n", &name, &file))
            write_file(dirfd(folder), name, file);
    read_folder(path, size);
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
    return 0;
}
