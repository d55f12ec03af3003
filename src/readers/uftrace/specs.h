/* Works out which values follow a function's records, from the options that uftrace ran with. */
#pragma once

#include "base/memo.h"
#include "readers/uftrace/info.h"
#include "readers/uftrace/modules.h"

enum value_format { FORMAT_NUMBER, FORMAT_STRING, FORMAT_POINTER, FORMAT_ENUM, FORMAT_STRUCT };

struct value_spec {
    enum value_format format;
    uint32_t size; /* in bytes; a string states its own */
    struct span enum_name;

    /* Where it was taken from. A later spec of the same place replaces an earlier one. */
    enum { FROM_INTEGER_SLOT, FROM_FLOAT_SLOT, FROM_REGISTER, FROM_STACK } source;
    uint64_t slot;
    struct span register_name;
    bool is_exact; /* given for this very name, so that no pattern replaces it */
};

struct value_layout {
    size_t count;
    struct value_spec specs[];
};

struct spec_rules {
    const struct machine *machine;
    VECTOR(struct spec_rule *) given[SIDES]; /* by -A, -R and -T */
    struct pool known_names;                 /* of the library functions that uftrace knows */
    struct memo known_specs;                 /* for each of those names, a span for each side */
    struct enum_set known_enums;
    bool is_automatic; /* -a */
    struct buffer name;
    struct arena arena;
};

/* The rules refer to `info`. */
void specs_read(struct spec_rules *rules, const struct info *info);

/* It has no values if no rule says what they are. NULL if there is no memory. */
const struct value_layout *specs_layout(struct spec_rules *rules,
                                        const struct traced_module *module,
                                        struct traced_symbol *symbol, enum side side);

/* The name that uftrace matches and prints, valid until the rules are next used. */
struct span specs_short_name(struct spec_rules *rules, const struct traced_symbol *symbol);

void specs_free(struct spec_rules *rules);
