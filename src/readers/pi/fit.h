/* Whether streams that came as separate files are of one capture. */
#pragma once

#include "model/source.h"

extern const struct stream_rules pi_stream_rules;
