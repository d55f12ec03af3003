#include "readers/formats.h"

const struct reader_format uftrace_folder_reader = {.name = "uftrace-data",
                                                    .description = "not written yet"};
