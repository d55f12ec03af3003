/* The logged commands that ask for a stack, paired with their answers by their tokens. */
#pragma once

#include "readers/gdb/mi.h"

enum { REMEMBERED_TOKENS = 1024 };

struct mi_request {
    uint64_t token;
    uint64_t thread;                  /* GDB's number, or 0 for the current one */
    uint64_t line;                    /* 0 if there is no such request */
    uint64_t first_level, last_level; /* that it asks for; the last may be UNKNOWN */
};

/* Zeroed requests are none. */
struct mi_requests {
    struct mi_request waiting[REMEMBERED_TOKENS + 1]; /* the last has no token */
};

/* False if the line is no such command. `unanswered` is the one whose place it takes. */
bool mi_requests_add(struct mi_requests *requests, struct span line, uint64_t line_number,
                     struct mi_request *unanswered);

/* Takes out the request that a record answers. */
struct mi_request mi_requests_answer(struct mi_requests *requests, const struct mi_record *record);
