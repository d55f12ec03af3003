/* The stored format, as an output. formats/tmill.md specifies it. */
#pragma once

#include "model/sink.h"

extern const struct sink_format tmill_sink;
