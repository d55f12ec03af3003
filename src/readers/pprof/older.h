/* What the readers of the profiles from before pprof's protobuf share. */
#pragma once

#include "model/source.h"

/* They are read whole, since the memory map is last. False if the input is over the limit. */
static inline bool peek_profile(struct reader *reader, struct span *profile) {
    *profile = input_peek(reader->input, MAX_PROFILE_BYTES + 1);
    return profile->size <= MAX_PROFILE_BYTES ||
           reader_refuse(reader, "bytes in a profile", MAX_PROFILE_BYTES);
}

static inline void remark_on_ending(struct reader *reader) {
    reader_remark(reader, "ending",
                  "the last line has no line break; if the file was cut there, names are lacking");
}

/* The protobuf has an address inside the call, where these have the one that it returns to. */
static inline uint64_t call_address(uint64_t return_address) {
    return return_address - (return_address != 0);
}

/* From a name and a unit for each value, and then NULL. NULL if there is no memory. */
static inline text_list intern_quantities(struct tables *tables, const char *const *words) {
    const char *interned[2 * MAX_VALUES];
    size_t count = 0;
    for (; words[count]; count++)
        interned[count] = tables_value(tables, span_of(words[count]));
    return memory_has_failed() ? NULL : tables_list(tables, interned, count);
}
