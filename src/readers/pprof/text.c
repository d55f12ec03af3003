#include "readers/formats.h"

const struct reader_format pprof_text_reader = {.name = "pprof-text",
                                                .description = "not written yet"};
