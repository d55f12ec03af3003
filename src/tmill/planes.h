/*
 * Varints stored byte by byte: all their first bytes, then all their second bytes, and so on. Bytes
 * of one rank are alike, so a Huffman code for each plane comes close to the numbers' entropy.
 */
#pragma once

#include "base/buffer.h"

/* Empties the varints, and sets how long each plane is. A column is the first size, and these. */
void planes_split(struct buffer *varints, struct buffer *planes, size_t sizes[LONGEST_VARINT]);

/* The reverse, into as many bytes as the column has. False if it is malformed. */
bool planes_join(struct span column, char *into, struct span *varints);
