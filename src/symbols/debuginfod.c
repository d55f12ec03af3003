#include "symbols/debuginfod.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/dynamic.h"

bool debuginfod_open(struct debuginfod *servers, tracemill_error *error) {
    if (servers->client)
        return true;
    if (!span_of(getenv("DEBUGINFOD_URLS")).size)
        return fail(error, TRACEMILL_USAGE, "no debuginfod server is known; set DEBUGINFOD_URLS");
    void *library = dlopen(SONAME_DEBUGINFOD, RTLD_NOW); /* curl cannot safely be unloaded */
    void *(*begin)(void) = NULL;
    if (!dynamic_bind(library, "debuginfod_begin", (void *)&begin) ||
        !dynamic_bind(library, "debuginfod_find_debuginfo", (void *)&servers->find) ||
        !dynamic_bind(library, "debuginfod_end", (void *)&servers->end))
        return fail(error, TRACEMILL_UNSUPPORTED,
                    "fetching symbols needs libdebuginfod; install it: %s", dlerror());
    servers->client = begin();
    return servers->client || fail_memory(error);
}

int debuginfod_fetch(struct debuginfod *servers, const char *build_id, struct buffer *path) {
    char *found = NULL;
    int fd = servers->find(servers->client, (const unsigned char *)build_id, 0, &found);
    if (fd < 0)
        return -fd;
    close(fd);
    buffer_set(path, span_of(found));
    free(found);
    return 0;
}

void debuginfod_close(struct debuginfod *servers) {
    if (servers->client)
        servers->end(servers->client);
    servers->client = NULL;
}
