/* The variables of one module. They are kept apart from its functions, so no sample gets their
 * names. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* Thread-local ones are left out, since they have no one address. */
struct variable {
    uint64_t address;
    uint64_t size;    /* 0 if the file does not tell; it then covers only its own address */
    const char *name; /* as the file has it, which may be mangled */
    bool is_global;

    /* For the list's own use. */
    bool runs_to_next;  /* its size is only a bound, until the list is finished */
    uint32_t order;     /* in its file */
    uint32_t enclosing; /* from 1, the nearest one before it that reaches past its start */
};

/* Sorted by address once it is finished. Every alias has an item. */
typedef VECTOR(struct variable) variable_list;

/* Leaves out what is no name of the programmer's, such as a compiler's label. */
void variables_add(variable_list *list, struct arena *names, struct variable variable,
                   struct span name);

/* Drops those whose name was set to NULL, settles the sizes, and sorts. */
void variables_finish(variable_list *list);

/* The innermost one that covers a link address, or NULL. */
const struct variable *variable_at(const variable_list *list, uint64_t address);

/*
 * The next one of that name after `previous`, or the first after NULL: several files or functions
 * may each have a static one. The name may be demangled, and lack a suffix as in "count.0".
 */
const struct variable *variable_named(const variable_list *list, const char *name,
                                      const struct variable *previous);
