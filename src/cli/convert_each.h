/* convert --each: a file in the output folder for each input. */
#pragma once

#include "cli/session.h"

int convert_each(struct session *session);
