/* Tells a language's own library and runtime from the program. */
#pragma once

#include "model/event.h"

bool frame_is_runtime(const struct frame *frame);

bool frame_is_in_c_library(const struct frame *frame);
