#include "readers/formats.h"

const struct reader_format core_reader = {.name = "core", .description = "not written yet"};
