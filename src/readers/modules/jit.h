/* The names that a just-in-time compiler left in /tmp for the code that it made. */
#pragma once

#include "readers/modules/files.h"

/* A zeroed set is empty. */
struct jit_maps {
    struct pool by_module;
};

/* The module of a process's anonymous code, which is named for its map. */
const struct module *jit_module(struct tables *tables, uint64_t pid);
bool is_jit_module(const struct module *module);

/* Reads an input, which may be NULL, as such a map whatever it looks like, and closes it. */
void jit_map_read(struct symbol_file *file, struct input *input);

/* NULL if there is no such map, or it may be someone else's. The module must outlive the set. */
struct symbol_table *jit_symbols(struct jit_maps *maps, const struct module *module,
                                 const struct module_files *files);

void jit_maps_free(struct jit_maps *maps);
