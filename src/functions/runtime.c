#include "functions/runtime.h"

#include "functions/spelling.h"

static bool is_c_library_module(struct span name) {
    static const char *const starts[] = {"libc.so", "libc-", "libpthread", "libm.so",
                                         "libm-",   "librt", "libdl",      NULL};
    return span_starts_any(name, starts);
}

static bool is_runtime_module(struct span name) {
    static const char *const starts[] = {"libstdc++",  "libc++",    "libgcc_s",   "libstd-",
                                         "ld-",        "liburing.", "libaio.",    "[vdso]",
                                         "linux-vdso", "[kernel",   "libsystem_", NULL};
    return is_c_library_module(name) || span_starts_any(name, starts);
}

static bool is_c_library_file(struct span path) {
    static const char *const starts[] = {"./malloc/malloc.c", "./stdlib/", "./assert/", "./libio/",
                                         "./stdio-common/",   "../csu/",   NULL};
    return span_contains(path, "sysdeps/") || span_contains(path, "nptl/") ||
           span_starts_any(path, starts);
}

static bool is_runtime_file(struct span path) {
    return is_c_library_file(path) || span_contains(path, "/include/c++/") ||
           span_starts(path, "/rustc/");
}

static bool has_runtime_name(struct span name) {
    static const char *const starts[] = {
        "std::",       "core::",    "alloc::",    "<std::",      "<core::",   "<alloc::",
        "__gnu_cxx::", "__gthread", "runtime.",   "runtime/",    "internal/", "syscall.",
        "pthread_",    "__pthread", "___pthread", "__GI_",       "__libc_",   "__futex",
        "__lll_",      "__rust",    "_IO_",       "__kernel_vs", "__clone",   "sync.",
        "time.Sleep",  "java.",     "jdk.",       "sun.",        NULL};
    static const char *const names[] = {"_start",
                                        "start_thread",
                                        "clone",
                                        "clone3",
                                        "futex_wait",
                                        "syscall",
                                        "execute_native_thread_routine",
                                        NULL};
    return span_starts_any(name, starts) || span_is_any(name, names);
}

bool frame_is_runtime(const struct frame *frame) {
    struct span name = pool_span(frame->function);
    struct buffer bare = {0};
    if (span_contains(name, " "))
        name_add_bare(&bare, name);
    bool is_runtime = is_runtime_module(pool_span(frame_module_name(frame))) ||
                      is_runtime_file(pool_span(frame->file)) ||
                      has_runtime_name(bare.size ? buffer_span(&bare) : name);
    buffer_free(&bare);
    return is_runtime && !(frame->flags & FRAME_THREAD);
}

bool frame_is_in_c_library(const struct frame *frame) {
    static const char *const starts[] = {"__GI_", "__libc_", "__pthread", "___pthread", NULL};
    struct span name = pool_span(frame->function);
    return span_starts_any(name, starts) || span_contains(name, "@GLIBC_") ||
           is_c_library_module(pool_span(frame_module_name(frame))) ||
           is_c_library_file(pool_span(frame->file));
}
