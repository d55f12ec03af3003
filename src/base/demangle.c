#include "base/demangle.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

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

static bool try_demangler(demangler *run, int options, const char *symbol, struct buffer *out) {
    struct attempt attempt = {.out = out, .start = out->size};
    if (!setjmp(attempt.too_long)) {
        if (run(symbol, DMGL_PARAMS | options, add_piece, &attempt))
            return true;
    }
    out->size = attempt.start;
    return false;
}

struct long_symbol {
    const char *symbol;
    struct buffer *out;
    struct memory_account account;
    bool is_demangled;
};

static void *demangle_long(void *context) {
    struct long_symbol *job = context;
    memory_charge(&job->account);
    job->is_demangled =
        try_demangler(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, job->symbol, job->out);
    return NULL;
}

/* libiberty keeps its tree on the stack, and a copy of each template for each reference. */
static size_t stack_needed(const char *symbol) {
    enum { FOR_A_BYTE = 512, FOR_A_COPY = 64 };
    size_t templates = 0;
    size_t references = 0;
    for (const char *at = symbol; *at; at++) {
        templates += *at == 'I';
        references += *at == 'R' || *at == 'O';
    }
    return (size_t)2 * MIB + strlen(symbol) * FOR_A_BYTE + templates * references * FOR_A_COPY;
}

/* Unless told otherwise it refuses a long symbol, so that gets a thread with a stack to suit. */
static bool demangle_cplus(const char *symbol, struct buffer *out) {
    enum { LONGEST_ON_ANY_STACK = DEMANGLE_RECURSION_LIMIT / 2 };
    if (strlen(symbol) <= LONGEST_ON_ANY_STACK)
        return try_demangler(cplus_demangle_v3_callback, 0, symbol, out);
    struct long_symbol job = {.symbol = symbol, .out = out};
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    if (strlen(symbol) > MAX_NAME_BYTES || pthread_attr_init(&attributes))
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = !pthread_attr_setstacksize(&attributes, stack_needed(symbol)) &&
                   !pthread_create(&thread, &attributes, demangle_long, &job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    if (job.account.failed)
        memory_note_failure();
    return job.is_demangled;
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
        demangled = try_demangler(rust_demangle_callback, 0, buffer_text(&symbol), out) ||
                    demangle_cplus(buffer_text(&symbol), out);
    } else if (ends_in_rust_hash(name)) {
        mangle_rust_path(&symbol, name);
        demangled = try_demangler(rust_demangle_callback, 0, buffer_text(&symbol), out);
        name.size -= RUST_HASH_BYTES;
    }
    buffer_add_span(out, demangled ? span_after(name, plain.size) : name);
    buffer_free(&symbol);
}
