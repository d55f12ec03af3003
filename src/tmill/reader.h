/* Reads a .tmill file as it was stored. readers/tmill.c adds what older releases left out. */
#pragma once

#include "model/source.h"

struct tmill;

bool tmill_recognise(struct span head);

/* NULL, with the reader's error set, on failure. */
struct tmill *tmill_open(struct reader *reader);

/* Fills the batch, and sets `done` at the end. */
bool tmill_read(struct tmill *file, struct reader *reader);

/* Whether it has had any mark so far, so that a long trace of samples need not be searched. */
bool tmill_has_marks(const struct tmill *file);

void tmill_close(struct tmill *file);
