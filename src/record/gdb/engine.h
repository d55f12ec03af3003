/* Records through GDB: samples of any target that it can reach, and calls and steps. */
#pragma once

#include "record/recording.h"

bool gdb_record(struct recording *recording);
