#include "symbols/aliases.h"

#include "base/demangle.h"
#include "symbols/sections.h"

/* Maps and `nm -C` show such names demangled. */
static bool is_mangled(const struct symbol *symbol) {
    return may_be_mangled(span_of(symbol->name)) || strchr(symbol->name, '(');
}

/* C keeps these for its libraries, which give each call several such names. */
static bool is_reserved(const struct symbol *symbol) {
    const char *name = symbol->name;
    return name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z')) &&
           !is_mangled(symbol);
}

/* Startup code makes each unused interrupt a weak alias of it, and few maps tell which are weak. */
static bool is_default_handler(const char *name) {
    return (strcasestr(name, "default") || strcasestr(name, "dummy")) &&
           (strcasestr(name, "handler") || strcasestr(name, "isr") || strcasestr(name, "irq"));
}

static bool is_section_name(const struct symbol *symbol) {
    return symbol->kind == SYMBOL_SECTION_NAME || symbol->kind == SYMBOL_FRAGMENT;
}

/* -ffunction-sections names a section for the function that is defined in it, never for an alias.
 */
static struct symbol *named_by_section(struct symbol *symbols, size_t count) {
    const struct symbol *section = &symbols[count - 1];
    for (size_t i = 0; is_section_name(section) && i + 1 < count; i++)
        if (!strcmp(symbols[i].name, section->name))
            return &symbols[i];
    return NULL;
}

/* The first symbols, which cover as much as the best does. */
static size_t count_rivals(const struct symbol *symbols, size_t count) {
    size_t rivals = 0;
    while (rivals < count && symbols[rivals].name && !symbols[rivals].size == !symbols->size &&
           (symbols->size || !section_is_marked_by(span_of(symbols[rivals].name))))
        rivals++;
    return rivals;
}

/* C++ makes every inline function and template weak, so there it says nothing. */
static bool is_weak_alias(const struct symbol *symbol, bool has_strong) {
    return has_strong && symbol->kind == SYMBOL_WEAK && !is_mangled(symbol);
}

/* Finds the names that may each be a function of its own. Returns the first of them, or NULL. */
static struct symbol *find_functions(struct sharers *functions, enum folding folding,
                                     struct symbol *symbols, size_t count) {
    struct symbol *first = NULL;
    bool has_strong = false;
    bool has_global = false;
    bool is_of_library = false; /* which also makes some of its aliases local */
    for (size_t i = 0; i < count; i++) {
        has_strong |= symbols[i].kind != SYMBOL_WEAK;
        is_of_library |= is_reserved(&symbols[i]);
    }
    if (is_of_library && folding == FOLDING_BY_COMPILER && !is_mangled(symbols))
        return NULL;
    for (struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        bool is_global = symbol->kind != SYMBOL_LOCAL && !is_mangled(symbol);
        if (is_reserved(symbol) || is_weak_alias(symbol, has_strong) ||
            symbol->size != symbols->size ||
            (is_section_name(symbol) && functions->symbols.count < 2) ||
            (folding == FOLDING_BY_COMPILER && is_global && has_global))
            continue;
        has_global |= is_global;
        first = first ? first : symbol;
        sharers_add(functions, symbol->name);
    }
    return first;
}

/* A constructor or destructor has two symbols, such as "C1" and "C2". This spares demangling them.
 */
static bool are_variants(const char *a, const char *b) {
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return at > strlen("_ZN") && span_starts(span_of(a), "_ZN") && is_digit(a[at]) &&
           is_digit(b[at]) && (a[at - 1] == 'C' || a[at - 1] == 'D') &&
           !strcmp(a + at + 1, b + at + 1) &&
           span_starts(span_of(a + at + 1), a[at - 1] == 'C' ? "E" : "Ev") && a[at] <= '2' &&
           b[at] <= '2';
}

const struct symbol *aliases_choose(struct symbol_table *table, enum folding folding,
                                    struct symbol *symbols, size_t count) {
    count = count > 1 ? count_rivals(symbols, count) : count;
    if (count < 2 || (count == 2 && are_variants(symbols[0].name, symbols[1].name)))
        return symbols;
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind != SYMBOL_WEAK && is_default_handler(symbols[i].name))
            return &symbols[i];
    struct symbol *defined = named_by_section(symbols, count);
    if (defined)
        return defined;
    struct sharers functions = {.start = symbols->address};
    struct symbol *first = find_functions(&functions, folding, symbols, count);
    bool are_labels = !symbols->size && folding != FOLDING_UNKNOWN;
    if (functions.symbols.count > 1 && folding != FOLDING_NONE && !are_labels) {
        const char *name = table_add_sharers(table, &functions);
        first->name = name ? name : first->name;
        return first;
    }
    sharers_free(&functions);
    return first && symbols->kind == SYMBOL_WEAK ? first : symbols;
}
