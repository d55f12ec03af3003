#include "inject/random.h"

#include <xxhash.h>

struct random_stream random_for(uint64_t seed, uint64_t run, enum random_purpose purpose) {
    const uint64_t key[] = {seed, run, purpose};
    return (struct random_stream){XXH64(key, sizeof key, 0)};
}

uint64_t random_below(struct random_stream *random, uint64_t count) {
    random->state++;
    return count ? XXH64(&random->state, sizeof random->state, 0) % count : 0;
}
