/* `resolve --annotate`: copies a text, and adds a name after each address. */
#pragma once

#include "cli/session.h"

bool annotate_file(struct session *session, const char *path);
