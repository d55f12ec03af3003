#include "inject/gdb/operands.h"

#include <stdio.h>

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

/* Stores, comparisons and branches, of x86, ARM, AArch64, RISC-V, MIPS and PowerPC. */
static bool writes_no_operand(struct span mnemonic) {
    static const char *const starts[] = {"st",   "vst",  "ldm",   "vldm",   "push", "vpush", "pop",
                                         "cmp",  "cmn",  "vcmp",  "fcmp",   "ccm",  "fccm",  "tst",
                                         "teq",  "test", "ptest", "vptest", "cb",   "tb",    "j",
                                         "call", "mt",   "out",   NULL};
    static const char *const stores[] = {"sb", "sh", "sw", "sd", "fsw", "fsd", NULL};
    static const char *const not_branches[] = {"bic", "bf", "bs", "blend", "bz", "bex", NULL};
    return span_starts_any(mnemonic, starts) || span_is_any(mnemonic, stores) ||
           span_contains(mnemonic, "comis") ||
           (span_starts(mnemonic, "b") && !span_starts_any(mnemonic, not_branches));
}

/* "rax" for "eax", "r8" for "r8d", and "x3" for "w3". */
static void add_whole(struct span name, const struct candidates *general,
                      struct candidates *written) {
    char forms[4][REGISTER_NAME_BYTES];
    snprintf(forms[0], sizeof *forms, "%.*s", SPAN_FORMAT(listed_name(name, general)));
    snprintf(forms[1], sizeof *forms, "%c%.*s", name.data[0] == 'w' ? 'x' : 'r',
             SPAN_FORMAT(span_after(name, name.data[0] == 'w' || name.data[0] == 'e')));
    snprintf(forms[2], sizeof *forms, "%.*s",
             SPAN_FORMAT(span_first(name, name.size - is_letter(name.data[name.size - 1]))));
    snprintf(forms[3], sizeof *forms, name.size == 2 ? "r%.1sx" : "r%.2s", name.data);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (is_among(span_of(forms[i]), general)) {
            candidates_add(written, span_of(forms[i]));
            return;
        }
}

/* It comes last in AT&T's syntax, and first in all others. */
void operands_list_destination(struct span instruction, const struct candidates *general,
                               const struct candidates *others, struct candidates *written) {
    struct span operand;
    struct span word;
    int depth = 0;
    if (writes_no_operand(span_take_word(&instruction)) ||
        !(span_contains(instruction, "%") ? span_split_last(instruction, ",%", NULL, &operand)
                                          : span_split(instruction, ",", &operand, NULL)) ||
        !take_operand_word(&operand, &depth, &word) || depth || span_starts(operand, ",") ||
        span_starts(operand, ")"))
        return;
    if (is_among(word, others))
        candidates_add(written, word);
    else
        add_whole(word, general, written);
}
