/* The arguments and results that follow a record, as the text that `uftrace dump` prints. */
#pragma once

#include "readers/uftrace/recording.h"

/* Takes the bytes of one value. The cursor fails if they are not all there. */
struct span value_take(struct cursor *cursor, const struct machine *machine,
                       const struct value_spec *spec);

/* Which call a value is of. */
struct value_context {
    struct recording *recording;
    const struct change *state;
    const struct traced_module *module;
    enum side side;
};

/* False if the symbols that a pointer needs cannot be read. */
bool value_add_text(struct buffer *out, const struct value_context *context,
                    const struct value_spec *spec, struct span bytes);
