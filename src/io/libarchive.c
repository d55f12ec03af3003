#include "io/libarchive.h"

#include "base/dynamic.h"

#define AND_BIND(function) &&dynamic_bind(library, "archive_" #function, (void *)&lib->function)

bool libarchive_load(struct libarchive *lib, const char *name, tracemill_error *error) {
    void *library = dlopen(SONAME_ARCHIVE, RTLD_NOW);
    return (library LIBARCHIVE_FUNCTIONS(AND_BIND)) ||
           fail(error, TRACEMILL_UNSUPPORTED, "%s: is packed, and needs libarchive; install it: %s",
                name, dlerror());
}
