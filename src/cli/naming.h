#pragma once

#include "symbols/namer.h"

/* Says what share of samples has names, and which modules lack symbols, most samples first. */
void say_how_naming_went(const struct namer *namer);
