/* PI Profiler captures, in each form that they come in. See formats/symbian-pi.md. */
#pragma once

#include "model/source.h"

extern const struct reader_format pi_container_reader, pi_log_reader;

/* Streams by themselves. Any of these joins the reader's companions to its own input. */
extern const struct reader_format itt_reader, gpp_reader, gfc_reader, pi_stream_reader;
