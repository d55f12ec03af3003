/* The command line's side of naming: what --symbols means, and what to tell of the result. */
#pragma once

#include "cli/session.h"

bool load_symbols(struct session *session);

/* Says what share of samples has names, and which modules lack symbols, most samples first. */
void say_how_naming_went(const struct namer *namer, bool has_rom);
