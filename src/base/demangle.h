/* The names that people know functions by, from the symbols of C++ and Rust. */
#pragma once

#include "base/buffer.h"

/* Whether demangle() might change the name. */
bool may_be_mangled(struct span name);

/* Adds the name, demangled and without Rust's hash. One that would grow too long stays as it is. */
void demangle(struct buffer *out, struct span name);
