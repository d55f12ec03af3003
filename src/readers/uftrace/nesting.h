/* Checks that a thread's calls nest, for uftrace's text and for its folder. */
#pragma once

#include "model/source.h"

/* What a function is known to do to the calls around it. */
enum call_effect { EFFECT_NONE, EFFECT_FORKS, EFFECT_ENDS_THREAD, EFFECT_EXECUTES };

enum call_effect call_effect_of(struct span function);

struct call_record {
    uint64_t time_ns, address, depth;
    uint64_t place; /* a line or an offset */
    struct span function;
    enum call_effect effect;
    bool is_entry;
};

struct open_call {
    uint64_t depth, address, place;
    enum call_effect effect;
};

/* Set the first four members. */
struct nesting {
    uint64_t tid, pid;
    enum place_unit unit;
    struct span file; /* empty if that is the input itself */

    uint64_t time_ns;
    VECTOR(struct open_call) open_calls;
    uint64_t inherited; /* calls that were open in the parent when this process was forked */
    bool has_calls;
};

/* Reports what does not fit the calls before it. False if the stack is over its limit. */
bool nesting_take(struct nesting *nesting, struct reader *reader, const struct call_record *call);

/* Reports the calls that are open at the end of `source`, such as "dump". */
void nesting_end(const struct nesting *nesting, struct reader *reader, const char *source);

void nesting_free(struct nesting *nesting);
