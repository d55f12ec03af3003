/* The breakpoints of a recording, and what a stop at each address means. */
#pragma once

#include "live/gdb/entry_watch.h"
#include "record/gdb/engine.h"

enum site_role {
    SITE_ENTRY = 1,    /* of a function that the user named */
    SITE_RESOLVER = 2, /* of one that is an ifunc: this returns the address of its code */
    SITE_JUMP = 4,     /* longjmp */
    SITE_CATCH = 8,    /* called by the function that catches an exception */
    SITE_NEW_THREAD = 16,
};

struct site {
    uint64_t address;
    unsigned roles;
    size_t function; /* its place in the plan, if GDB would give it another name or none */
    bool has_function;
};

struct wanted_function {
    uint64_t number; /* of its breakpoint */
    bool is_found, is_indirect, is_called;
};

/* A zeroed set needs only its target. */
struct breakpoints {
    struct target *target;
    VECTOR(struct wanted_function) functions;
    uint64_t first_jump, first_catch, last_helper; /* numbers of breakpoints */
    uint64_t new_thread; /* likewise, if the target cannot bear breakpoints with threads; or 0 */
    struct pool sites;
    VECTOR(struct site) own_sites; /* that have a breakpoint by address */
    struct pool holds;
    struct entry_watch fault; /* for the plan's exact fault */
};

bool breakpoints_set(struct breakpoints *breakpoints);

/* Runs the program to a breakpoint or an exec, and follows its libraries. False at the end. */
bool breakpoints_await(struct breakpoints *breakpoints);

/* Its roles are 0 if it is no such place. */
struct site breakpoints_site(const struct breakpoints *breakpoints, uint64_t address);

void breakpoints_add_site(struct breakpoints *breakpoints, struct site site);

/*
 * A breakpoint at an address stays until it is released as often as it was held, since a board has
 * few. Returns where GDB put it, or 0.
 */
uint64_t breakpoints_hold(struct breakpoints *breakpoints, uint64_t address);
void breakpoints_release(struct breakpoints *breakpoints, uint64_t address);
bool breakpoints_is_held(const struct breakpoints *breakpoints, uint64_t address);

/* At the end. It fails for a function that was in no part of the program. */
bool breakpoints_were_found(struct breakpoints *breakpoints);

void breakpoints_free(struct breakpoints *breakpoints);

/* In symbol_sites.c: adds sites for a function from the user's symbols. False if they have none. */
bool add_sites_from_symbols(struct breakpoints *breakpoints, size_t function);

/* The code of the function at an address, by those symbols. It is empty if they have none. */
struct interval function_from_symbols(struct target *target, uint64_t address);
