#include "readers/formats.h"

const struct reader_format gperftools_reader = {.name = "gperftools",
                                                .description = "not written yet"};
