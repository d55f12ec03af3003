/* The stored format, as an input and as an output. formats/tmill.md specifies it. */
#pragma once

#include "model/sink.h"
#include "model/source.h"

extern const struct reader_format tmill_reader;
extern const struct sink_format tmill_sink;
