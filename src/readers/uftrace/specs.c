#include "readers/uftrace/specs.h"

#include <strings.h>

#include "readers/uftrace/pattern.h"

enum { MAX_SPECS = 256 };

/* "PATTERN@SPEC,SPEC,MODULE" */
struct spec_rule {
    struct name_pattern pattern;
    struct span items, module;
};

struct spec_list {
    size_t count;
    struct value_spec specs[MAX_SPECS];
};

/* "%stack+1", "%RDI", or for a struct "%RDI+RSI". */
static bool parse_source(struct span text, struct value_spec *spec) {
    if (!span_take(&text, "%"))
        return !text.size;
    if (span_take(&text, "stack")) {
        spec->source = FROM_STACK;
        spec->slot = 0;
        span_take(&text, "+");
        span_take_decimal(&text, &spec->slot);
        return true;
    }
    spec->source = FROM_REGISTER;
    spec->slot = 0;
    spec->register_name = text;
    span_split_last(text, "+", NULL, &spec->register_name);
    return true;
}

/* "x32", "s", "e:colour", "t16:pair", or only the bits of a float. */
static bool parse_format(struct span text, const struct machine *machine, struct value_spec *spec) {
    uint64_t number = 0;
    if (span_take(&text, "e:")) {
        spec->format = FORMAT_ENUM;
        spec->enum_name = text;
        return text.size;
    }
    if (span_take(&text, "t")) {
        span_take_decimal(&text, &number);
        spec->format = FORMAT_STRUCT;
        spec->size = (uint32_t)MIN(number, UINT16_MAX);
        return true;
    }
    if (span_take(&text, "f")) {
        spec->source = FROM_FLOAT_SLOT;
        spec->size = sizeof(double);
    } else if (span_take(&text, "c")) {
        spec->size = 1;
    } else if (span_take(&text, "s") || span_take(&text, "S")) {
        spec->format = FORMAT_STRING;
    } else if (span_take(&text, "p")) {
        spec->format = FORMAT_POINTER;
    } else if (text.size && strchr("diuxo", *text.data)) {
        text = span_after(text, 1);
    } else if (spec->source != FROM_FLOAT_SLOT) {
        return false;
    }
    if (!text.size)
        return true;
    if (!span_to_decimal(text, &number))
        return false;
    if (number == 80 && spec->source == FROM_FLOAT_SLOT) {
        spec->size = machine->is_arm32 ? 8 : 10;
        return true;
    }
    spec->size = (uint32_t)(number / 8);
    return number == 8 || number == 16 || number == 32 || number == 64;
}

/* "arg1", "fparg2/32", "retval/s", "arg3/x16%stack+1" */
static bool parse_spec(struct span text, const struct machine *machine, struct value_spec *spec) {
    *spec = (struct value_spec){.size = machine->word_size};
    if (span_take(&text, "fp")) {
        spec->source = FROM_FLOAT_SLOT;
        spec->size = sizeof(double);
    }
    if (!span_take(&text, "retval") &&
        !(span_take(&text, "arg") && span_take_decimal(&text, &spec->slot)))
        return false;
    struct span format = text;
    span_split(text, "%", &format, NULL);
    struct span source = span_after(text, format.size);
    return (!format.size || (span_take(&format, "/") && parse_format(format, machine, spec))) &&
           parse_source(source, spec);
}

/* SIDES for an item that is no spec. */
static enum side side_of(struct span item) {
    return span_starts(item, "arg") || span_starts(item, "fparg") ? SIDE_ARGUMENTS
           : span_starts(item, "retval")                          ? SIDE_RESULT
                                                                  : SIDES;
}

static bool have_same_source(const struct value_spec *a, const struct value_spec *b) {
    size_t size = a->register_name.size;
    return a->source == b->source && a->slot == b->slot && size == b->register_name.size &&
           (!size || !strncasecmp(a->register_name.data, b->register_name.data, size));
}

/* Returns how many specs there were, up to the first that is not valid. */
static size_t merge_specs(struct spec_list *list, const struct machine *machine, struct span items,
                          enum side side, bool is_exact) {
    size_t merged = 0;
    struct value_spec spec;
    for (struct span item; take_item(&items, ",", &item);) {
        if (side_of(item) != side)
            continue;
        if (!parse_spec(item, machine, &spec))
            break;
        spec.is_exact = is_exact;
        size_t at = 0;
        while (at < list->count && !have_same_source(&list->specs[at], &spec))
            at++;
        if (at == list->count && at < MAX_SPECS)
            list->specs[list->count++] = spec;
        else if (at < list->count && (is_exact || !list->specs[at].is_exact))
            list->specs[at] = spec;
        merged++;
    }
    return merged;
}

/* uftrace ignores a whole rule if one of its specs is not valid. */
static void add_rule(struct spec_rules *rules, struct span text, enum side side, bool is_glob) {
    struct span items = span_of("");
    struct span module = span_of("");
    struct value_spec spec;
    span_split(text, "@", &text, &items);
    for (struct span rest = items, item; take_item(&rest, ",", &item);) {
        if (side_of(item) == side && !parse_spec(item, rules->machine, &spec))
            return;
        if (side_of(item) == SIDES && !module.size && !span_is(item, "auto-args"))
            module = item;
    }
    struct spec_rule *rule = arena_alloc(&rules->arena, sizeof *rule);
    if (!rule || !VECTOR_RESERVE(&rules->given[side], rules->given[side].count + 1))
        return;
    *rule = (struct spec_rule){.items = items, .module = module};
    name_add_as_uftrace(&rules->name, text);
    name_pattern_compile(&rule->pattern, arena_copy(&rules->arena, buffer_span(&rules->name)),
                         is_glob);
    rules->name.size = 0;
    rules->given[side].items[rules->given[side].count++] = rule;
}

struct known_specs {
    struct span of[SIDES];
};

static void add_known(struct spec_rules *rules, struct span text, enum side side) {
    struct span name;
    if (!span_split(text, "@", &name, &text))
        return;
    name_add_as_uftrace(&rules->name, name);
    struct known_specs *known = MEMO(&rules->known_specs, struct known_specs,
                                     pool_add_text(&rules->known_names, buffer_span(&rules->name)));
    rules->name.size = 0;
    if (known)
        known->of[side] = text;
}

void specs_read(struct spec_rules *rules, const struct info *info) {
    static const char *const known_keys[SIDES] = {"argauto", "retauto"};
    struct span given[SIDES] = {info_value(info, "argspec"), info_value(info, "retspec")};
    if (!given[SIDE_RESULT].size && span_contains(given[SIDE_ARGUMENTS], "retval"))
        given[SIDE_RESULT] = given[SIDE_ARGUMENTS]; /* early versions have one line for both */
    bool is_glob = span_is(info_value(info, "pattern_type"), "glob");
    rules->machine = &info->machine;
    rules->is_automatic = span_is(info_value(info, "auto-args"), "1");
    for (enum side side = 0; side < SIDES; side++) {
        for (struct span text; take_item(&given[side], ";", &text);)
            add_rule(rules, text, side, is_glob);
        for (struct span known = info_value(info, known_keys[side]), text;
             take_item(&known, ";", &text);)
            add_known(rules, text, side);
    }
    enums_define(&rules->known_enums, info_value(info, "enumauto"));
}

struct span specs_short_name(struct spec_rules *rules, const struct traced_symbol *symbol) {
    rules->name.size = 0;
    if (symbol->short_name.size)
        buffer_add_span(&rules->name, symbol->short_name);
    else
        name_add_as_uftrace(&rules->name, symbol->name);
    return buffer_span(&rules->name);
}

/* Those from the debug information, or else uftrace's own for that name. */
static void merge_automatic(struct spec_list *list, struct spec_rules *rules,
                            const struct traced_symbol *symbol, enum side side, bool is_exact) {
    if (merge_specs(list, rules->machine, symbol->debug_specs[side], side, is_exact))
        return;
    struct span name = buffer_span(&rules->name);
    const char *entry = pool_find(&rules->known_names, name.data, name.size);
    const struct known_specs *known =
        entry ? MEMO(&rules->known_specs, struct known_specs, entry) : NULL;
    if (known)
        merge_specs(list, rules->machine, known->of[side], side, is_exact);
}

static bool is_in_module(struct span wanted, const struct traced_module *module,
                         const struct traced_symbol *symbol) {
    if (wanted.size == 3 && !strncasecmp(wanted.data, "plt", 3))
        return symbol->is_plt;
    return span_equal(wanted, span_first(path_file_name(pool_span(module->path)), wanted.size));
}

const struct value_layout *specs_layout(struct spec_rules *rules,
                                        const struct traced_module *module,
                                        struct traced_symbol *symbol, enum side side) {
    if (symbol->layouts[side])
        return symbol->layouts[side];
    struct spec_list list = {0};
    specs_short_name(rules, symbol);
    VECTOR_EACH (each, &rules->given[side]) {
        const struct spec_rule *rule = *each;
        bool is_exact = rule->pattern.kind == PATTERN_EXACT;
        if (is_in_module(rule->module, module, symbol) &&
            name_pattern_matches(&rule->pattern, buffer_text(&rules->name)) &&
            !merge_specs(&list, rules->machine, rule->items, side, is_exact))
            merge_automatic(&list, rules, symbol, side, is_exact);
    }
    if (!list.count && rules->is_automatic)
        merge_automatic(&list, rules, symbol, side, false);

    size_t size = list.count * sizeof *list.specs;
    struct value_layout *layout = arena_alloc(&rules->arena, sizeof *layout + size);
    if (layout) {
        layout->count = list.count;
        memcpy(layout->specs, list.specs, size);
    }
    return symbol->layouts[side] = layout;
}

void specs_free(struct spec_rules *rules) {
    for (enum side side = 0; side < SIDES; side++) {
        VECTOR_EACH (rule, &rules->given[side])
            name_pattern_free(&(*rule)->pattern);
        VECTOR_FREE(&rules->given[side]);
    }
    pool_free(&rules->known_names);
    memo_free(&rules->known_specs);
    enums_free(&rules->known_enums);
    buffer_free(&rules->name);
    arena_free(&rules->arena);
}
