/*
 * What a logger, a mailer or mpirun puts before each line. It is known by its shape, the order of
 * its words and punctuation, since the words change from line to line.
 */
#pragma once

#include "base/span.h"

enum { LONGEST_PREFIX = 400 };

/* A zeroed prefix is none. */
struct prefix {
    char example[LONGEST_PREFIX];
    size_t size;
};

/* Takes a word or one other character, and the blanks before it. Empty at the end. */
struct span prefix_take_token(struct span *text);

bool prefix_is_word(struct span token);

/* False for what is more likely the start of a string or a value that quotes a record. */
bool prefix_is_plausible(struct span text);

void prefix_learn(struct prefix *prefix, struct span example);

/* Takes the prefix off a line that has one of its shape. The indentation after it stays. */
bool prefix_take(const struct prefix *prefix, struct span *line);

/* For records that have no telling start: takes off a time, a quote mark or mpirun's tag. */
bool prefix_take_by_look(struct span *line);
