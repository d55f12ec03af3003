/*
 * The registers that a Cortex-M's fault handler prints. Each RTOS and each home-made handler has
 * its own layout, but all have "NAME: VALUE" or "NAME = VALUE".
 */
#include <strings.h>

#include "readers/formats.h"

#define FAULTING_INSTRUCTION "Faulting instruction address" /* as Zephyr has it */

enum { LINES_BETWEEN_REGISTERS = 16, LINES_AFTER_CAUSE = 40, LINES_BETWEEN_CAUSES = 6 };

enum register_kind { NO_REGISTER, PC, LR, XPSR, FAULT_STATUS, REGISTER_KINDS };

struct fault {
    bool has[REGISTER_KINDS];
    uint64_t values[REGISTER_KINDS];
    uint64_t register_line, cause_line; /* the latest of each */
    const char *cause;
    bool names_instruction; /* as the faulting one */
    struct buffer thread;
};

static bool is_word(struct span text, const char *word) {
    return text.size == strlen(word) && !strncasecmp(text.data, word, text.size);
}

/* By the last word before the sign, as in "r15/pc)" and "PC [R15]". */
static enum register_kind register_named(struct span before) {
    static const struct {
        const char *name;
        enum register_kind kind;
    } names[] = {{"pc", PC},
                 {"r15", PC},
                 {"lr", LR},
                 {"r14", LR},
                 {"xpsr", XPSR},
                 {"psr", XPSR},
                 {"cfsr", FAULT_STATUS},
                 {"hfsr", FAULT_STATUS}};
    if (span_ends(span_trim(before), FAULTING_INSTRUCTION))
        return PC;
    while (before.size && strchr(" \t)]", before.data[before.size - 1]))
        before.size--;
    size_t start = before.size;
    while (start && (is_letter(before.data[start - 1]) || is_digit(before.data[start - 1])))
        start--;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_word(span_after(before, start), names[i].name))
            return names[i].kind;
    return NO_REGISTER;
}

/* Takes the line up to the next register's value. */
static enum register_kind take_register(struct span *line, uint64_t *value, size_t *digits) {
    for (size_t at = 0; at < line->size; at++) {
        if (line->data[at] != ':' && line->data[at] != '=')
            continue;
        struct span rest = span_trim(span_after(*line, at + 1));
        span_take(&rest, "0x");
        *digits = rest.size;
        bool has_value = span_take_hex(&rest, value) && !(rest.size && is_letter(rest.data[0]));
        *digits -= rest.size;
        enum register_kind kind =
            has_value && *digits <= 8 ? register_named(span_first(*line, at)) : NO_REGISTER;
        if (kind) {
            *line = rest;
            return kind;
        }
    }
    return NO_REGISTER;
}

static bool has_words(struct span line, const char *words) {
    for (size_t size = strlen(words); line.size >= size; line = span_after(line, 1))
        if (!strncasecmp(line.data, words, size))
            return true;
    return false;
}

/* A person's sentence about a fault is not the handler's word. */
static bool is_prose(struct span line) {
    enum { MOST_PLAIN_WORDS = 10 };
    size_t count = 0;
    while (line.size) {
        struct span word = span_take_word(&line);
        count += word.size && word.data[0] >= 'a' && word.data[0] <= 'z';
    }
    return count > MOST_PLAIN_WORDS;
}

static const char *cause_in(struct span line) {
    static const char *const causes[][3] = {{"HardFault", "hard fault", "hard_fault"},
                                            {"BusFault", "bus fault", "bus_fault"},
                                            {"UsageFault", "usage fault", "usage_fault"},
                                            {"MemManage", "mpu fault", "mem manage"},
                                            {"SecureFault", "secure fault", "secure_fault"}};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        for (size_t spelling = 0; spelling < COUNT_OF(causes[i]); spelling++)
            if (has_words(line, causes[i][spelling]))
                return causes[i][0];
    return NULL;
}

/* A debug probe prints the registers of a core that was only halted in the same way. */
static void add_sample(struct reader *reader, const struct fault *fault) {
    enum { EXCEPTION_RETURN = 0xff };
    struct tables *tables = reader->tables;
    struct thread thread = {UNKNOWN, UNKNOWN,
                            .name = tables_string(tables, buffer_span(&fault->thread))};
    bool has_link = fault->has[LR] && fault->values[LR] >> 24 != EXCEPTION_RETURN;
    struct detail sample = {.thread = tables_thread(tables, &thread), .flags = DETAIL_PARTIAL};
    sample.flags |= has_link ? DETAIL_HAS_LINK : 0;
    sample.flags |= fault->cause || fault->names_instruction || fault->values[FAULT_STATUS]
                        ? DETAIL_CRASHED
                        : 0;
    sample.sample.link = has_link ? fault->values[LR] : 0;
    sample.stack = tables_push(
        tables, &(struct frame){.address = fault->values[PC], .flags = FRAME_HAS_ADDRESS}, NULL);
    struct detail signal = {.type = TRACEMILL_SIGNAL,
                            .thread = sample.thread,
                            .signal = tables_string(tables, span_of(fault->cause))};
    if (signal.signal)
        batch_add(reader->batch, &signal, UNKNOWN);
    batch_add(reader->batch, &sample, UNKNOWN);
}

static bool end_fault(struct reader *reader) {
    struct fault *fault = reader->state;
    if (fault->has[PC] && (fault->names_instruction ||
                           (fault->has[LR] && (fault->has[XPSR] || fault->has[FAULT_STATUS]))))
        add_sample(reader, fault);
    *fault = (struct fault){.thread = fault->thread};
    fault->thread.size = 0;
    return true;
}

/* The first cause stands, unless any other may escalate to it, or it was an earlier fault's. */
static void take_cause(struct reader *reader, struct span line) {
    struct fault *fault = reader->state;
    const char *cause = cause_in(line);
    if (!cause || is_prose(line))
        return;
    if (fault->has[PC] && (fault->has[XPSR] || fault->names_instruction) && fault->cause)
        end_fault(reader);
    bool is_stale =
        !fault->register_line && reader->lines.number > fault->cause_line + LINES_BETWEEN_CAUSES;
    if (!fault->cause || is_stale || !strcmp(fault->cause, "HardFault"))
        fault->cause = cause;
    fault->cause_line = reader->lines.number;
}

static bool take_line(struct reader *reader, struct span line) {
    struct fault *fault = reader->state;
    uint64_t number = reader->lines.number;
    struct span thread;
    struct span name;
    uint64_t value = 0;
    size_t digits = 0;
    if (reader_pause(reader))
        return true;
    if (fault->register_line ? number > fault->register_line + LINES_BETWEEN_REGISTERS
                             : fault->cause && number > fault->cause_line + LINES_AFTER_CAUSE)
        end_fault(reader);
    take_cause(reader, line);
    if (span_split(line, "Current thread: ", NULL, &thread) && /* as Zephyr has it */
        span_take_last_group(&thread, &name) && !span_is(name, "unknown"))
        buffer_set(&fault->thread, name);
    bool names_instruction = span_contains(line, FAULTING_INSTRUCTION);
    for (enum register_kind kind; (kind = take_register(&line, &value, &digits));) {
        if (kind == PC && fault->has[PC] && fault->values[PC] != value)
            end_fault(reader);
        if (kind == PC && digits < 8 && !line.size && reader->lines.unterminated) {
            reader_report(reader, at_bad_line(reader), "the program counter is cut short");
            continue;
        }
        if (!fault->has[kind] || kind == FAULT_STATUS)
            fault->values[kind] |= value;
        fault->has[kind] = true;
        fault->names_instruction |= names_instruction;
        fault->register_line = number;
    }
    return reader_pass(reader);
}

/* OpenOCD has "xPSR", "pc" and "msp" on one line at every halt. */
static enum score score(struct span line) {
    enum { FEWEST_DIGITS = 7 };
    uint64_t value = 0;
    size_t digits = 0;
    if (span_contains(line, "sp: 0x") && span_contains(line, "xPSR: 0x"))
        return SCORE_NONE;
    bool names_instruction = span_contains(line, FAULTING_INSTRUCTION);
    for (enum register_kind kind; (kind = take_register(&line, &value, &digits));)
        if (names_instruction || (kind >= XPSR && digits >= FEWEST_DIGITS))
            return SCORE_EVIDENT;
    return SCORE_NONE;
}

static void release(void *state) {
    buffer_free(&((struct fault *)state)->thread);
}

const struct reader_format cortex_m_reader = {
    .name = "cortex-m",
    .description = "the registers of a Cortex-M after a fault",
    .state_size = sizeof(struct fault),
    .score = score,
    .marks = (const char *const[]){"psr", "PSR", "FSR", "fsr", FAULTING_INSTRUCTION, NULL},
    .line = take_line,
    .suspend = end_fault,
    .release = release,
};
