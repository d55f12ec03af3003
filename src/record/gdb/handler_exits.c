#include "record/gdb/handler_exits.h"

#include <inttypes.h>
#include <stdio.h>

#include "record/gdb/frames.h"
#include "record/gdb/values.h"

enum { WORD_BYTES = 4, ALWAYS = 14, MOST_FUNCTIONS = 256 };

struct exit {
    uint64_t address;
    char destination[32]; /* an expression */
    unsigned condition;
    unsigned popped_bytes;
};

typedef VECTOR(struct exit) exit_list;
typedef VECTOR(uint64_t) address_list;

/* In the order of their encoding: each is followed by its opposite. */
static const char *const conditions[] = {"eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc",
                                         "hi", "ls", "ge", "lt", "gt", "le", ""};

static bool holds(unsigned condition, uint64_t status) {
    bool negative = status >> 31 & 1;
    bool zero = status >> 30 & 1;
    bool carry = status >> 29 & 1;
    bool overflow = status >> 28 & 1;
    const bool tests[] = {zero,
                          carry,
                          negative,
                          overflow,
                          carry && !zero,
                          negative == overflow,
                          !zero && negative == overflow,
                          true};
    return tests[condition / 2] != (condition & 1);
}

static bool is_instruction(struct span mnemonic, const char *name, unsigned *condition) {
    span_split(mnemonic, ".", &mnemonic, NULL);
    if (!span_take(&mnemonic, name))
        return false;
    for (*condition = 0; *condition < COUNT_OF(conditions); ++*condition)
        if (span_is(mnemonic, conditions[*condition]))
            return true;
    return false;
}

static bool parse_exit(struct span mnemonic, struct span operands, struct exit *exit) {
    struct span list;
    if (is_instruction(mnemonic, "bx", &exit->condition)) {
        struct span name = span_take_word(&operands);
        snprintf(exit->destination, sizeof exit->destination, "$%.*s", SPAN_FORMAT(name));
        return is_plain(name, "");
    }
    if (is_instruction(mnemonic, "ldr", &exit->condition) &&
        span_starts(operands, "pc, [sp], #4")) {
        exit->popped_bytes = WORD_BYTES;
    } else if ((is_instruction(mnemonic, "pop", &exit->condition) ||
                (is_instruction(mnemonic, "ldmia", &exit->condition) &&
                 span_take(&operands, "sp!,"))) &&
               span_split(operands, "pc}", &list, NULL)) {
        for (exit->popped_bytes = WORD_BYTES; span_split(list, ",", NULL, &list);)
            exit->popped_bytes += WORD_BYTES;
    }
    snprintf(exit->destination, sizeof exit->destination, "((unsigned *)$sp)[%u]",
             exit->popped_bytes / WORD_BYTES - 1);
    return exit->popped_bytes;
}

/* "   0x000001bc <+28>:\tpop\t{r4, pc}". A jump may stay inside, which is sorted out later. */
static void parse_code(struct span text, exit_list *found, address_list *jumps,
                       struct interval *range) {
    *range = (struct interval){UNKNOWN, 0};
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct exit exit = {0};
        uint64_t destination = 0;
        span_take(&line, "=>");
        span_take_blanks(&line);
        if (!span_take_address(&line, &exit.address) || !span_split(line, ":\t", NULL, &line))
            continue;
        *range =
            (struct interval){MIN(range->from, exit.address), MAX(range->to, exit.address + 1)};
        struct span mnemonic = span_take_word(&line);
        if (parse_exit(mnemonic, line, &exit))
            VECTOR_PUSH(found, exit);
        else if (is_instruction(mnemonic, "b", &exit.condition) &&
                 span_take_address(&line, &destination))
            VECTOR_PUSH(jumps, destination);
    }
}

static struct span disassemble(struct target *target, uint64_t address) {
    struct span text = target_console(target, 0, "disassemble 0x%" PRIx64, address);
    struct interval code =
        text.size ? (struct interval){0} : function_from_symbols(target, address);
    return code.to ? target_console(target, 0, "disassemble 0x%" PRIx64 ",0x%" PRIx64, code.from,
                                    code.to)
                   : text;
}

void handler_exits_find(struct handler_exits *exits, struct breakpoints *breakpoints,
                        uint64_t address) {
    address_list functions = {0};
    VECTOR_PUSH(&functions, address);
    for (size_t i = 0; i < functions.count && pool_count(&exits->searched) < MOST_FUNCTIONS; i++) {
        exit_list found = {0};
        address_list jumps = {0};
        struct interval range;
        address = functions.items[i];
        if (pool_find(&exits->searched, &address, sizeof address))
            continue;
        pool_add(&exits->searched, &address, sizeof address, 0);
        parse_code(disassemble(breakpoints->target, address), &found, &jumps, &range);
        VECTOR_EACH (exit, &found) {
            exit->address = breakpoints_hold(breakpoints, exit->address);
            struct exit *known = POOL_ENTRY(&exits->exits, struct exit, exit->address);
            if (known)
                *known = *exit;
        }
        VECTOR_EACH (jump, &jumps) {
            if (*jump < range.from || *jump >= range.to)
                VECTOR_PUSH(&functions, *jump);
        }
        VECTOR_FREE(&found);
        VECTOR_FREE(&jumps);
    }
    VECTOR_FREE(&functions);
}

bool handler_is_returning(struct handler_exits *exits, struct breakpoints *breakpoints,
                          const struct stop *stop, uint64_t *sp) {
    struct target *target = breakpoints->target;
    const struct exit *exit = pool_find(&exits->exits, &stop->address, sizeof stop->address);
    uint64_t status = 0;
    uint64_t destination = 0;
    if (!exit ||
        (exit->condition != ALWAYS && target_cortex_m_status(target, stop->thread, &status) &&
         !holds(exit->condition, status)) ||
        !span_to_decimal(
            target_evaluate(target, stop->thread, 0, "(unsigned)%s", exit->destination),
            &destination))
        return false;
    if (!is_exception_return(destination)) {
        if (!exit->popped_bytes && strcmp(exit->destination, "$lr") != 0) /* a jump by pointer */
            handler_exits_find(exits, breakpoints, destination & ~UINT64_C(1));
        return false;
    }
    bool is_known = target_register(target, stop->thread, 0, "sp", sp);
    *sp += exit->popped_bytes;
    return is_known;
}

void handler_exits_free(struct handler_exits *exits) {
    pool_free(&exits->exits);
    pool_free(&exits->searched);
}
