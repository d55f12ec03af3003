#include "base/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#include "base/limits.h"

#define RUST_HASH_START "::h"
enum { RUST_HASH_DIGITS = 16, RUST_HASH_BYTES = sizeof RUST_HASH_START - 1 + RUST_HASH_DIGITS };

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *context);

struct attempt {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

/* Substitutions can double a name at each step. Leaving the demangler is the only way to stop it.
 */
static void add_piece(const char *piece, size_t size, void *context) {
    struct attempt *attempt = context;
    if (attempt->out->size - attempt->start + size > MAX_NAME_BYTES || memory_has_failed())
        longjmp(attempt->too_long, 1);
    buffer_add(attempt->out, piece, size);
}

static bool try_demangler(demangler *run, const char *symbol, struct buffer *out) {
    struct attempt attempt = {.out = out, .start = out->size};
    if (!setjmp(attempt.too_long)) {
        if (run(symbol, DMGL_PARAMS, add_piece, &attempt))
            return true;
    }
    out->size = attempt.start;
    return false;
}

static bool is_symbol(struct span name) {
    return span_starts(name, "_Z") || span_starts(name, "_R");
}

/* GDB, nm and perf undo Rust's older scheme as if it were C++, which leaves the hash. */
static bool ends_in_rust_hash(struct span name) {
    uint64_t hash = 0;
    struct span tail = span_after(name, name.size - RUST_HASH_BYTES);
    return name.size > RUST_HASH_BYTES && span_take(&tail, RUST_HASH_START) &&
           span_to_hex(tail, &hash);
}

bool may_be_mangled(struct span name) {
    return is_symbol(name) || ends_in_rust_hash(name);
}

/* Such a name may also keep Rust's escapes, as in "_$LT$T$GT$", so it is made a symbol again. */
static void mangle_rust_path(struct buffer *symbol, struct span path) {
    buffer_add_text(symbol, "_ZN");
    for (bool more = true; more;) {
        struct span part = path;
        more = span_split(path, "::", &part, &path);
        buffer_printf(symbol, "%zu%.*s", part.size, SPAN_FORMAT(part));
    }
    buffer_add_byte(symbol, 'E');
}

void demangle(struct buffer *out, struct span name) {
    struct buffer symbol = {0};
    struct span plain = name; /* less a suffix such as @plt or @@GLIBCXX_3.4 */
    bool demangled = false;
    if (is_symbol(name)) {
        span_split(name, "@", &plain, NULL);
        buffer_add_span(&symbol, plain);
        demangled = try_demangler(rust_demangle_callback, buffer_text(&symbol), out) ||
                    try_demangler(cplus_demangle_v3_callback, buffer_text(&symbol), out);
    } else if (ends_in_rust_hash(name)) {
        mangle_rust_path(&symbol, name);
        demangled = try_demangler(rust_demangle_callback, buffer_text(&symbol), out);
        name.size -= RUST_HASH_BYTES;
    }
    buffer_add_span(out, demangled ? span_after(name, plain.size) : name);
    buffer_free(&symbol);
}
