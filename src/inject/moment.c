#include "inject/moment.h"

#include <inttypes.h>
#include <xxhash.h>

#include "inject/process_memory.h"

enum {
    WORDS_BELOW_SP = 16, /* x86-64's red zone */
    DATA_PIECE_BYTES = 2 * KIB,
    DEEPEST_FIRST_STACK = 64 * MIB,
    LARGEST_ENVIRONMENT = 4 * MIB,
};

void moment_read_registers(struct debuggee *debuggee, struct moment *moment) {
    struct general_registers general;
    debuggee->ops->read_general(debuggee, &general);
    *moment = (struct moment){.address = debuggee->ops->address(debuggee),
                              .stack_start = stack_start_of(debuggee),
                              .register_count = MIN(general.names.count, MOST_MOMENT_REGISTERS)};
    memcpy(moment->registers, general.values, moment->register_count * sizeof *general.values);
}

static bool is_in_stack(const struct moment *moment, uint64_t value) {
    return moment->stack_start - value < DEEPEST_FIRST_STACK;
}

static void hash_stack(struct debuggee *debuggee, struct moment *moment) {
    uint8_t bytes[STACK_HASHES * sizeof(uint64_t)] = {0};
    size_t word = debuggee->word_bytes;
    uint64_t from = debuggee_get(debuggee, "sp");
    from -= debuggee->instructions == X86_64_INSTRUCTIONS ? WORDS_BELOW_SP * word : 0;
    debuggee->ops->read_memory(debuggee, from, bytes,
                               (size_t)MIN(STACK_HASHES * word, moment->stack_start - from));
    for (size_t i = 0; i < STACK_HASHES; i++) {
        uint64_t value = 0;
        memcpy(&value, bytes + i * word, word);
        value -= is_in_stack(moment, value) ? moment->stack_start : 0;
        moment->hashes[i] = (uint16_t)XXH3_64bits(&value, sizeof value);
    }
}

void moment_read_hashes(struct debuggee *debuggee, struct moment *moment) {
    uint8_t pieces[DATA_HASHES][DATA_PIECE_BYTES] = {{0}};
    struct interval data = first_data_of(debuggee);
    debuggee->ops->read_memory(debuggee, data.from, pieces,
                               (size_t)MIN(data.to - data.from, sizeof pieces));
    for (size_t i = 0; i < DATA_HASHES; i++)
        moment->hashes[STACK_HASHES + i] = (uint16_t)XXH3_64bits(pieces[i], sizeof pieces[i]);
    hash_stack(debuggee, moment);
}

bool moment_is_in_environment(const struct moment *moment, uint64_t value) {
    return value > moment->stack_start && value - moment->stack_start <= LARGEST_ENVIRONMENT;
}

bool moment_translate(const struct moment *moment, uint64_t stack_start, uint64_t *value) {
    if (is_in_stack(moment, *value)) {
        *value += stack_start - moment->stack_start;
        return true;
    }
    return stack_start == moment->stack_start || !moment_is_in_environment(moment, *value);
}

/* "0xADDRESS+STEPS/CODE/STACK_START/REGISTER:REGISTER.../HASHES" */
void moment_add_text(struct buffer *out, const struct moment *moment) {
    buffer_printf(out, "0x%" PRIx64 "+%" PRIu64 "/%" PRIx64 "/%" PRIx64 "/", moment->address,
                  moment->steps, moment->code, moment->stack_start);
    for (size_t i = 0; i < moment->register_count; i++)
        buffer_printf(out, "%s%" PRIx64, i ? ":" : "", moment->registers[i]);
    buffer_add_byte(out, '/');
    for (size_t i = 0; i < COUNT_OF(moment->hashes); i++)
        buffer_printf(out, "%04x", moment->hashes[i]);
}

bool moment_parse(struct span text, struct moment *moment) {
    enum { HASH_DIGITS = 4 };
    *moment = (struct moment){0};
    if (!span_take_address(&text, &moment->address) || !span_take(&text, "+") ||
        !span_take_decimal(&text, &moment->steps) || !span_take(&text, "/") ||
        !span_take_hex(&text, &moment->code) || !span_take(&text, "/") ||
        !span_take_hex(&text, &moment->stack_start) || !span_take(&text, "/"))
        return false;
    while (moment->register_count < MOST_MOMENT_REGISTERS &&
           span_take_hex(&text, &moment->registers[moment->register_count])) {
        moment->register_count++;
        span_take(&text, ":");
    }
    if (!span_take(&text, "/") || text.size != HASH_DIGITS * COUNT_OF(moment->hashes))
        return false;
    for (size_t i = 0; i < COUNT_OF(moment->hashes); i++) {
        uint64_t hash = 0;
        if (!span_to_hex(span_first(span_after(text, i * HASH_DIGITS), HASH_DIGITS), &hash))
            return false;
        moment->hashes[i] = (uint16_t)hash;
    }
    return true;
}
