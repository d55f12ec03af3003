#include "inject/fault.h"

const char *const site_names[FAULT_SITES] = {"register", "result", "address", "memory"};
const char *const model_names[FAULT_MODELS] = {"bit",  "two-bits", "random",
                                               "zero", "low16",    "low8"};
const char *const outcome_names[OUTCOMES] = {"masked", "sdc", "crash", "hang", "missed"};

void fault_apply(enum fault_model model, struct random_stream *random,
                 struct register_value *value) {
    uint64_t bits = value->size * CHAR_BIT;
    if (model == MODEL_RANDOM || model == MODEL_ZERO) {
        for (size_t i = 0; i < value->size; i++)
            value->bytes[i] =
                model == MODEL_ZERO ? 0 : (uint8_t)random_below(random, UINT8_MAX + 1);
        return;
    }
    uint64_t reach = model == MODEL_LOW16 ? 16 : model == MODEL_LOW8 ? 8 : bits;
    uint64_t first = random_below(random, MIN(reach, bits));
    value_flip(value, first);
    if (model == MODEL_TWO_BITS) {
        uint64_t second = random_below(random, bits - 1);
        value_flip(value, second + (second >= first));
    }
}
