#include "functions/fatal.h"

#include "functions/runtime.h"
#include "functions/spelling.h"

/* Names here lack their leading underscores: see name_without_aliasing(). */

static const char *const signal_returns[] = {SIGNAL_FRAME,          "restore_rt",       "sigtramp",
                                             "kernel_rt_sigreturn", "kernel_sigreturn", NULL};

static const char *const fatal_names[] = {"abort",
                                          "raise",
                                          "gsignal",
                                          "assert",
                                          "assert_fail",
                                          "assert_perror_fail",
                                          "assert_rtn",
                                          "assert_func",
                                          "assert2",
                                          "wassert",
                                          "malloc_printerr",
                                          "fortify_fail",
                                          "chk_fail",
                                          "stack_chk_fail",
                                          "std::terminate",
                                          "clang_call_terminate",
                                          "cxa_call_terminate",
                                          "cxa_throw",
                                          "cxa_rethrow",
                                          "cxa_pure_virtual",
                                          "std::rethrow_exception",
                                          "panic",
                                          "panic_abort",
                                          "esp_system_abort",
                                          "rust_panic",
                                          "rust_begin_unwind",
                                          "runtime.gopanic",
                                          "runtime.sigpanic",
                                          "runtime.throw",
                                          "runtime.fatal",
                                          "qt_assert",
                                          "qt_assert_x",
                                          "QMessageLogger::fatal",
                                          "sanitizer::Die",
                                          NULL};

static const char *const fatal_starts[] = {"core::panicking::",
                                           "std::panicking::begin_panic",
                                           "std::panicking::rust_panic",
                                           "std::__throw_",
                                           "asan_report_",
                                           "asan::Report",
                                           "ubsan_handle_",
                                           "msan_warning",
                                           "g_assertion_message",
                                           "google::LogMessageFatal::",
                                           "absl::log_internal::LogMessageFatal::",
                                           "logging::LogMessage::",
                                           "logging::CheckError::",
                                           NULL};

/* Where a dump has no modules, or a sanitizer is linked in, only the name tells. */
static const char *const library_names[] = {
    "memcpy",  "memmove", "memset", "memcmp",  "strlen", "strnlen",   "strcpy",
    "strncpy", "strcat",  "strcmp", "strncmp", "strdup", "malloc",    "calloc",
    "realloc", "free",    "cfree",  "kill",    "tgkill", "call_init", NULL};

static const char *const library_starts[] = {
    "__", "_int_", "_Unwind_", "operator new", "operator delete", "asan_thread_start", NULL};

static bool is_of_sanitizer(const struct frame *frame) {
    static const char *const modules[] = {"libasan",   "libubsan",     "libtsan", "liblsan",
                                          "libhwasan", "libclang_rt.", NULL};
    struct span file = pool_span(frame->file);
    return span_starts_any(pool_span(frame_module_name(frame)), modules) ||
           span_contains(file, "libsanitizer/") || span_contains(file, "compiler-rt/");
}

enum crash_role frame_crash_role(const struct frame *frame, struct buffer *scratch) {
    struct span whole = pool_span(frame->function);
    scratch->size = 0;
    name_add_bare(scratch, whole);
    struct span bare = buffer_span(scratch);
    struct span name = name_without_aliasing(bare);
    if (span_is_any(name, signal_returns) || span_is(whole, SIGNAL_FRAME))
        return ROLE_SIGNAL;
    if (span_is_any(name, fatal_names) || span_starts_any(name, fatal_starts))
        return ROLE_FATAL;
    return frame->flags & FRAME_THREAD || frame_is_runtime(frame) || is_of_sanitizer(frame) ||
                   span_is_any(name, library_names) || span_starts_any(bare, library_starts)
               ? ROLE_LIBRARY
               : ROLE_OWN;
}
