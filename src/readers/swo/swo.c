#include "readers/formats.h"

const struct reader_format swo_reader = {.name = "swo", .description = "not written yet"};
