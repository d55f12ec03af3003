/* What tables call the inputs of a trace: their names, made to differ where two have one. */
#pragma once

#include "base/memo.h"
#include "model/sink.h"

/* Zeroed, they are none. */
struct input_names {
    struct pool texts;
    struct memo uses;
    const char *current;
    uint32_t input;
};

/* The name of the batch's input, valid as long as the names are. It must see each batch. */
const char *input_names_take(struct input_names *names, const struct sink *sink,
                             const struct batch *batch);

void input_names_free(struct input_names *names);
