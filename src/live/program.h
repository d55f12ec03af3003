/* Which program to run or attach to, and by what means. */
#pragma once

#include <sys/types.h>

#include "symbols/library.h"

#ifdef __x86_64__
enum { NATIVE_IS_BUILT = true };
#else
enum { NATIVE_IS_BUILT = false };
#endif

enum { DEEPEST_STACK = 10000 };

enum engine { ENGINE_ANY, ENGINE_NATIVE, ENGINE_GDB };

struct words {
    const char *const *items;
    size_t count;
};

/* One bit of a register, flipped at the first instruction of a function's Nth call. */
struct exact_fault {
    const char *function; /* NULL if there is no such fault */
    uint64_t call;        /* from 1 */
    const char *register_name;
    uint64_t bit;
};

struct live_program {
    const char *const *command; /* ends in NULL; or else `pids` or `remote` is set */
    const pid_t *pids;
    size_t pid_count;

    enum engine engine;
    const char *gdb, *remote, *exe;
    struct words gdb_commands;

    bool has_breakpoints; /* at functions that the user named, whose calls or steps are wanted */
    struct exact_fault fault;
    const char *until; /* the function at which a run counts as done, or NULL */

    struct symbol_library *symbols; /* the user's, or NULL */
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
    void (*relay)(struct span text); /* what a remote program prints through GDB */
};

/* Whether the native engine is built, and knows the architecture of the local programs. */
bool native_can_run(const struct live_program *program);
