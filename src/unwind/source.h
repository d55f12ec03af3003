/* What the unwinder is told of a process: its memory, and where its code is. */
#pragma once

#include "unwind/architecture.h"

/* A mapping of code. A source may make this the first member of a struct of its own. */
struct unwind_code {
    struct frame_rules *rules; /* of its file; NULL if it has none, or that cannot be read */
    uint64_t bias;             /* to take from an address to get its link address */
};

struct unwind_source {
    const struct architecture *architecture;
    void *context;
    /* False unless it has all the bytes. */
    bool (*read_stack)(void *context, uint64_t address, void *into, size_t size);
    /* The same. If this is NULL or fails, code is read from its file. */
    bool (*read_code)(void *context, uint64_t address, void *into, size_t size);
    /* NULL if there is no code. Unless `is_certain`, the address came from the stack. */
    const struct unwind_code *(*find_code)(void *context, uint64_t address, bool is_certain);
    uint64_t signature_bits; /* as the process has them, or 0 for the architecture's */
    /* It knows all the code there is, and a thread's place is no chance of sampling. */
    bool is_dump;
    bool may_search; /* for a frame whose register is not known. `read_code` must read data too */
    /* Or NULL. True once the stack may have changed: each return address is then checked. */
    const bool *has_doubts;
};

/* The rest is for the unwinder itself. */

bool source_read_word(const struct unwind_source *source, uint64_t address, uint64_t *word);
bool source_read_code(const struct unwind_source *source, uint64_t address, void *into,
                      size_t size);

/* Without its mode and its signature. */
uint64_t source_plain_address(const struct unwind_source *source, uint64_t address);
