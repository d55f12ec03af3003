/* Tells the frames that a crash runs through on its way out from those that caused it. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

enum crash_role {
    ROLE_OWN = 1,
    ROLE_LIBRARY, /* of the C library, a language's runtime or a sanitizer */
    ROLE_FATAL,   /* it ends the program, so what it calls is beside the point, whoever's it is */
    ROLE_SIGNAL,  /* likewise, between a signal's handler and the code that was interrupted */
};

enum crash_role frame_crash_role(const struct frame *frame, struct buffer *scratch);
