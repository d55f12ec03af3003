/* The native subject's state. What it knows of files is kept from one run to the next. */
#pragma once

#include "inject/native/family.h"
#include "record/native/place_names.h"
#include "record/native/unwind.h"

struct native {
    struct subject subject;
    struct family family;

    struct journal journal; /* which nobody reads */
    struct code_store store;
    struct tables tables;
    struct warnings warnings;
    struct place_namer namer;
    struct pool searches; /* of each image, for the function to break at */
    struct stack_memory memory;
    place_list places;
};

struct look native_look(struct native *native);
struct location native_locate(struct native *native, struct place place);

/* In calls.c. It uses the processor's debug registers, so the program's code stays as it is. */
uint64_t native_run_to_call(struct subject *subject, const char *function, uint64_t calls);
void member_disarm(struct member *member);
