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

/* One bit, flipped the Nth time that the program comes to a place. */
struct exact_fault {
    const char *function;      /* or any other place of live/place.h; NULL if there is no fault */
    uint64_t call;             /* N, from 1 */
    const char *register_name; /* NULL if the bit is a variable's */
    uint64_t bit;
};

struct target;

/* Puts a campaign's fault in again, under GDB. */
struct fault_replay {
    /* Runs the program to the fault's moment. False if a breakpoint or the end comes first. */
    bool (*run)(struct fault_replay *replay, struct target *target);
    /* After each step that the caller takes itself. It puts the fault in if that is due. */
    void (*notice_step)(struct fault_replay *replay, struct target *target);
    /* Does nothing unless run() has just come to the moment. */
    void (*put_in)(struct fault_replay *replay);
    /* The caller's, or NULL: whether run() is to return, as the program is at that address. */
    bool (*pauses_at)(void *context, uint64_t address);
    void *context;
    bool is_done;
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
    struct fault_replay *replay; /* or NULL */
    const char *until;           /* the function at which a run counts as done, or NULL */

    struct symbol_library *symbols; /* the user's, or NULL */
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
    void (*relay)(struct span text); /* what a remote program prints through GDB */
};

/* Whether the native engine is built, and knows the architecture of the local programs. */
bool native_can_run(const struct live_program *program);
