#include "unwind/source.h"

#include <endian.h>

#include "unwind/frame_rules.h"

bool source_read_word(const struct unwind_source *source, uint64_t address, uint64_t *word) {
    unsigned width = source->architecture->word_bytes;
    uint64_t bytes = 0;
    bool is_read = source->read_stack(
        source->context, width == sizeof(uint32_t) ? (uint32_t)address : address, &bytes, width);
    *word = le64toh(bytes);
    return is_read;
}

bool source_read_code(const struct unwind_source *source, uint64_t address, void *into,
                      size_t size) {
    if (source->read_code && source->read_code(source->context, address, into, size))
        return true;
    const struct unwind_code *code = source->find_code(source->context, address, false);
    if (!code || !code->rules)
        return false;
    struct span bytes = elf_bytes_at(code->rules->elf, address - code->bias);
    return bytes.size >= size && memcpy(into, bytes.data, size);
}

uint64_t source_plain_address(const struct unwind_source *source, uint64_t address) {
    const struct architecture *architecture = source->architecture;
    uint64_t signature =
        source->signature_bits ? source->signature_bits : architecture->signature_bits;
    return address & ~(signature | architecture->mode_bits);
}
