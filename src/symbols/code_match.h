/* Finds where executables were loaded, from the bytes of code that ITT 1.10 samples carry. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/* A sampled address, and what was there. Hashed as bytes. */
struct code_site {
    uint32_t pc, checksum;
    uint8_t code[CODE_BYTES];
};

/* An executable at an address, for which enough samples speak. */
struct code_placement {
    const void *owner; /* what the caller offered the code for */
    size_t module;     /* equal for copies of one module */
    uint64_t base;
    struct buffer code;
    VECTOR(uint32_t) supporters; /* the sites that agree, by their place in `sorted` */
    bool accepted;
};

/* A zeroed matcher is empty. Add all sites, then offer all executables, then decide. */
struct code_matcher {
    struct pool sites;
    VECTOR(struct code_site) sorted;
    struct pool halves; /* the index: from 8 bytes of code to the sites that have them */
    uint8_t *filter;    /* a bit for each hash of a half, to spare most lookups */
    VECTOR(struct code_placement) placements;
};

void matcher_add_site(struct code_matcher *matcher, const struct code_site *site);
void matcher_offer(struct code_matcher *matcher, struct span code, const void *owner,
                   size_t module);
void matcher_decide(struct code_matcher *matcher);

/* The one accepted placement that has the site's bytes at its address, or NULL. */
const struct code_placement *matcher_find(const struct code_matcher *matcher,
                                          const struct code_site *site);

void matcher_free(struct code_matcher *matcher);

bool e32_has_signature(struct span file);

/* The plain code in the bytes of an E32 executable. Empty for any other file. */
struct span e32_code(struct span file);
