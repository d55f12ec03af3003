#include "inject/gdb/operands.h"

static bool is_numbered(struct span name) {
    size_t letters = 0;
    uint64_t number = 0;
    while (letters < name.size && is_letter(name.data[letters]))
        letters++;
    return letters && letters <= 3 && span_to_decimal(span_after(name, letters), &number);
}

/* GDB lists them ahead of the program counter, or where that comes first, by number after it. */
void general_registers_read(struct target *target, uint64_t thread, struct general_registers *all) {
    static const char *const counters[] = {"pc", "rip", "eip", NULL};
    struct span text = target_console(target, thread, "info registers");
    bool is_past_counter = false;
    all->names.count = 0;
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct span name = span_take_word(&line);
        uint64_t value = 0;
        if (span_is_any(name, counters) && all->names.count)
            return;
        is_past_counter |= span_is_any(name, counters);
        if ((is_past_counter && !is_numbered(name)) || !span_take_address(&line, &value) ||
            all->names.count == MOST_CANDIDATES)
            continue;
        all->values[all->names.count] = value;
        candidates_add(&all->names, name);
    }
}

static bool is_among(struct span name, const struct candidates *names) {
    for (size_t i = 0; i < names->count; i++)
        if (span_is(name, names->names[i]))
            return true;
    return false;
}

/* ARM's disassembly has other names for some than its list of registers. */
static struct span listed_name(struct span name, const struct candidates *general) {
    static const char *const aliases[][2] = {
        {"sb", "r9"}, {"sl", "r10"}, {"fp", "r11"}, {"ip", "r12"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (span_is(name, aliases[i][0]) && !is_among(name, general))
            return span_of(aliases[i][1]);
    return name;
}

/* Takes the next word before any comment or label, and counts the brackets that it is in. */
static bool take_operand_word(struct span *text, int *depth, struct span *word) {
    for (; text->size && !is_letter(text->data[0]) && !is_digit(text->data[0]);
         *text = span_after(*text, 1)) {
        if (strchr("<;@", text->data[0]) || span_starts(*text, "# "))
            return false;
        *depth += (text->data[0] == '[' || text->data[0] == '(') -
                  (text->data[0] == ']' || text->data[0] == ')');
    }
    size_t size = 0;
    while (size < text->size && (is_letter(text->data[size]) || is_digit(text->data[size])))
        size++;
    *word = span_first(*text, size);
    *text = span_after(*text, size);
    return size;
}

void operands_list_addressing(struct span instruction, const struct candidates *general,
                              struct candidates *addressing) {
    static const char *const idlers[] = {"lea", "prefetch", "pld", "prfm", NULL};
    static const char *const multiples[] = {"ldm", "stm", "vldm", "vstm", NULL};
    if (span_starts_any(instruction, idlers) || span_contains(instruction, "nop"))
        return;
    bool starts_with_base = span_starts_any(span_take_word(&instruction), multiples);
    int depth = 0;
    for (struct span word; take_operand_word(&instruction, &depth, &word); starts_with_base = false)
        if ((depth > 0 || starts_with_base) && is_among(listed_name(word, general), general))
            candidates_add(addressing, listed_name(word, general));
}

void operands_list_others(struct span instruction, const struct candidates *general,
                          struct candidates *others) {
    int depth = 0;
    span_take_word(&instruction);
    for (struct span word; take_operand_word(&instruction, &depth, &word);)
        if (is_numbered(word) && !is_among(word, general) &&
            word.data[0] != 'w') /* AArch64's halves */
            candidates_add(others, word);
}
