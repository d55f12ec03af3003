#include "readers/text/line_key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct line_key line_key_of(struct span before, struct span after) {
    return (struct line_key){XXH3_64bits(before.data, before.size),
                             XXH3_64bits(after.data, after.size)};
}
