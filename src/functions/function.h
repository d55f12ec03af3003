/*
 * What a function is, and what it is called. Every total and every printed name comes from here.
 *
 * Frames of one name are one function, unless their modules, their source files or their symbols
 * differ. Then each has a qualifier, as in "init [codec.c]".
 */
#pragma once

#include "base/json.h"
#include "base/ranking.h"
#include "model/event.h"

/* The qualifier of frames that might be of any of their namesakes. */
#define UNKNOWN_QUALIFIER "?"

struct function {
    const char *name; /* for unnamed code, its module, its range or its address */
    const char *module, *file;
    const char *qualifier;  /* NULL if no other function has its name */
    const char *short_name; /* as short as it can be, and still differ from the others' */
    uint16_t homonym;       /* as in a frame */
    uint16_t file_parts;    /* how many of the path's last parts tell it from its namesakes' */
    bool has_namesake;      /* in its own module */
    bool is_outlined;       /* its bare name is not its alone, so its short name has brackets */
    bool is_alias;          /* see frame_has_alias() */
    bool is_unnamed, is_runtime, is_thread;
};

/* Functions are numbered from 1. A zeroed list is empty. */
struct function_list {
    VECTOR(struct function) all;
    struct arena texts;
};

/* Returns its number, or 0 if there is no memory. */
uint32_t function_add(struct function_list *list, struct function function);

static inline uint32_t function_count(const struct function_list *list) {
    return (uint32_t)list->all.count;
}

static inline struct function *function_at(const struct function_list *list, uint32_t id) {
    return &list->all.items[id - 1];
}

void function_list_free(struct function_list *list);

/* identity.c */

/* A named frame, and the function that it is found to be in. */
struct named_frame {
    const struct frame *frame;
    uint32_t function;
};

/* Adds the functions of frames that are interned in one set of tables. It reorders the frames. */
void functions_identify(struct function_list *list, struct named_frame *frames, size_t count);

/* A frame's file, if that is sure to be where its function is defined. */
const char *frame_own_file(const struct frame *frame);

/* What follows the last "./" or "../": each unit of a program may reach a header by its own way. */
struct span path_settled(struct span path);

/* Whether the path is `ending`, or has it after a separator. */
bool path_ends_in(struct span path, struct span ending);

/* labels.c */

/* Adds what tells a function from its namesakes in one module. */
void function_add_place(struct buffer *out, const struct function *function);

/* Once all are in the list: sets the qualifiers. */
void functions_qualify(struct function_list *list);

/* After that: sets the short names. */
void functions_shorten(struct function_list *list);

enum name_style { NAME_WHOLE, NAME_SHORT };

/* Adds its name and qualifier in about `room` bytes, safe for a terminal. */
void function_add_label(struct buffer *out, const struct function *function, enum name_style style,
                        size_t room);

/* Adds the member "function", and "label" if it has a qualifier. */
void json_function(struct json *json, const struct function *function);
