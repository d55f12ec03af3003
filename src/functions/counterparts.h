/* Which function of one run is which of another. Modules do not count, since builds rename them. */
#pragma once

#include "base/memo.h"
#include "functions/function.h"

/* Zeroed, they are empty. */
struct counterparts {
    struct pool texts, spellings, families;
    struct memo by_label;
    struct buffer scratch;
};

/* The named functions of all runs are to be learnt before any counterpart is asked for. */
void counterparts_learn(struct counterparts *counterparts, const struct function_list *functions,
                        bool is_after);

/* Finds or adds the function that stands for it in `shared`. 0 if there is no memory. */
uint32_t counterpart_of(struct counterparts *counterparts, struct function_list *shared,
                        const struct function *function);

void counterparts_free(struct counterparts *counterparts);
