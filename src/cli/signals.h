/* What signals do to a command. A fatal one that was ignored at the start stays so. */
#pragma once

#include "io/output.h"

/* Makes a limit on file size an error like a full disk, and has fatal signals clean up first. */
void signals_catch(void);

/* The output, or NULL, whose temporary file is removed if a signal ends this very process. */
void signals_guard(const struct output *output);
