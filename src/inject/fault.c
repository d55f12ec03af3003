#include "inject/fault.h"

#include <xxhash.h>

const char *const site_names[FAULT_SITES] = {"register", "result", "address"};
const char *const model_names[FAULT_MODELS] = {"bit",  "two-bits", "random",
                                               "zero", "low16",    "low8"};
const char *const outcome_names[OUTCOMES] = {"masked", "sdc", "crash", "hang", "missed"};

struct dice dice_for(uint64_t seed, uint64_t run, enum dice_purpose purpose) {
    const uint64_t key[] = {seed, run, purpose};
    return (struct dice){XXH64(key, sizeof key, 0)};
}

uint64_t dice_below(struct dice *dice, uint64_t count) {
    dice->state++;
    return count ? XXH64(&dice->state, sizeof dice->state, 0) % count : 0;
}

void fault_apply(enum fault_model model, struct dice *dice, struct register_value *value) {
    uint64_t bits = value->size * CHAR_BIT;
    if (model == MODEL_RANDOM || model == MODEL_ZERO) {
        for (size_t i = 0; i < value->size; i++)
            value->bytes[i] = model == MODEL_ZERO ? 0 : (uint8_t)dice_below(dice, UINT8_MAX + 1);
        return;
    }
    uint64_t reach = model == MODEL_LOW16 ? 16 : model == MODEL_LOW8 ? 8 : bits;
    uint64_t first = dice_below(dice, MIN(reach, bits));
    value_flip(value, first);
    if (model == MODEL_TWO_BITS) {
        uint64_t second = dice_below(dice, bits - 1);
        value_flip(value, second + (second >= first));
    }
}
