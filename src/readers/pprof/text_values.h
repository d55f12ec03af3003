/* The numbers of a text profile: what its header says they are, and what they stand for. */
#pragma once

#include "base/span.h"

enum profile_kind { PROFILE_OF_HEAP, PROFILE_OF_COUNTS, PROFILE_OF_CONTENTION };

enum { MOST_TEXT_VALUES = 4, LONGEST_PROFILE_NAME = 127 };

struct text_header {
    enum profile_kind kind;
    char name[LONGEST_PROFILE_NAME + 1]; /* of what a profile of counts counts */
    uint64_t total;                      /* of the records' first numbers; 0 if it is not stated */
    uint64_t period; /* bytes or contentions for each that was sampled; 0 or 1 if all were */
    uint64_t cycles_per_second;
    bool has_allocations; /* beside what is in use */
};

struct text_values {
    int64_t of[MOST_TEXT_VALUES];
    int64_t first_number; /* as it was written */
    int64_t object_bytes; /* or 0 */
};

bool text_header_parse(struct span line, struct text_header *header);

/* Takes a line such as "cycles/second=2596156069". False if it is none. */
bool text_header_take_setting(struct text_header *header, struct span line);

/* Gives a name and a unit for each value, and then NULL. */
void text_header_name_values(const struct text_header *header,
                             const char *words[2 * MOST_TEXT_VALUES + 1]);

/* What a record starts with, for a message. */
const char *text_header_record_form(const struct text_header *header);

/* Takes a record up to its "@", and undoes the sampling. */
bool text_values_take(struct span *line, const struct text_header *header,
                      struct text_values *values);
