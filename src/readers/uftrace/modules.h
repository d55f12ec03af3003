/* What the folder knows of each program and library: its NAME.sym and NAME.dbg. */
#pragma once

#include "readers/uftrace/enums.h"
#include "readers/uftrace/files.h"

/* Which values of a call. */
enum side { SIDE_ARGUMENTS, SIDE_RESULT, SIDES };

struct traced_symbol {
    uint64_t address, size;
    struct span name;
    uint32_t line; /* in NAME.sym */
    bool is_plt;
    struct span short_name;         /* uftrace's own spelling, if NAME.dbg has the function */
    struct span debug_specs[SIDES]; /* from the same place */
    const struct value_layout *layouts[SIDES]; /* specs.h works these out when they are needed */
};

struct traced_module {
    const char *path, *build_id; /* the key; both are interned in the list, and may be empty */
    bool is_loaded, lacks_symbols, was_reported;
    struct span stated_build_id;          /* that of the key, or else that of NAME.sym */
    VECTOR(struct traced_symbol) symbols; /* by address */
    struct enum_set enums;
};

/* A zeroed list is empty. */
struct module_list {
    struct pool texts, modules;
    struct arena arena;
};

/* Finds or adds the module, and reads nothing. NULL if there is no memory. */
struct traced_module *module_list_add(struct module_list *list, struct span path,
                                      struct span build_id);

/* Reads the module's files, unless that has been done. */
bool traced_module_load(struct traced_module *module, struct module_list *list,
                        struct reader *reader);

/* The symbol that holds an address, as NAME.sym counts them, or NULL. */
struct traced_symbol *traced_module_symbol_at(const struct traced_module *module, uint64_t address);

void module_list_free(struct module_list *list);
