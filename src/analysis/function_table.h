/* The function of each location of a stack table. */
#pragma once

#include "analysis/stack_table.h"
#include "functions/address_ranges.h"
#include "functions/function.h"

/* What one function is, in a module's code that has no names. */
enum unnamed_code { WHOLE_MODULE, ADDRESS_RANGE };

/* A zeroed table is empty. Functions are numbered in the order that the stacks lead to them. */
struct function_table {
    struct function_list list;
    uint32_t *of_location; /* 0 for one that none of the stacks has */
};

/* Of the given stacks. False if there is no memory. */
bool function_table_build(struct function_table *table, const struct stack_table *stacks,
                          const id_list *used, enum unnamed_code unnamed);

void function_table_free(struct function_table *table);

/* Whether ADDRESS_RANGE would give any range. */
bool stack_table_has_ranges(const struct stack_table *stacks);

/* The distinct named sites of some stacks, ready for functions_identify(). */
struct site_list {
    VECTOR(struct named_frame) frames;
    struct memo is_listed;
};

void site_list_fill(struct site_list *sites, const struct stack_table *stacks, const id_list *used);
void site_list_free(struct site_list *sites);

/* The functions of frames that have no name. Zeroed, they are none. */
struct unnamed_functions {
    range_list ranges; /* if there are none, a module is one function */
    struct memo by_range, by_module;
    struct pool by_address;
    struct buffer scratch;
};

/* Finds the function of such a location, or adds it to the list. */
uint32_t unnamed_function(struct unnamed_functions *unnamed, struct function_list *list,
                          const struct stack_table *stacks, uint32_t location);

void unnamed_functions_free(struct unnamed_functions *unnamed);
