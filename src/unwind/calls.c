#include "unwind/calls.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"

struct known_call {
    struct call_key {
        uint64_t address, callee; /* link addresses */
        const struct frame_rules *callee_rules;
    } key;
    enum call_fit fit;
    bool is_judged;
};

enum { INDEX_HEADER_BYTES = 12, INDEX_ROW_BYTES = 8 };

/* .eh_frame_hdr lists where each function starts, even in a stripped file. */
static void find_index(struct frame_rules *rules) {
    static const char usual_start[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};
    rules->has_sought_index = true;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(rules->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        struct span bytes = span_first(elf_bytes_at(rules->elf, segment.p_vaddr), segment.p_filesz);
        if (bytes.size < INDEX_HEADER_BYTES ||
            memcmp(bytes.data, usual_start, sizeof usual_start) != 0)
            continue;
        size_t rows = load_le32(bytes.data + INDEX_HEADER_BYTES - sizeof(uint32_t));
        rules->index = span_first(span_after(bytes, INDEX_HEADER_BYTES), rows * INDEX_ROW_BYTES);
        rules->index_address = segment.p_vaddr;
    }
}

static uint64_t indexed_start(const struct frame_rules *rules, size_t row) {
    return rules->index_address +
           (uint64_t)(int32_t)load_le32(rules->index.data + row * INDEX_ROW_BYTES);
}

static struct code_range indexed_function(struct frame_rules *rules, uint64_t address) {
    if (!rules->has_sought_index)
        find_index(rules);
    size_t rows = rules->index.size / INDEX_ROW_BYTES;
    size_t low = 0;
    for (size_t high = rows; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (indexed_start(rules, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Dwarf_Frame *row = NULL;
    if (!low || !rules->eh_frame || dwarf_cfi_addrframe(rules->eh_frame, address, &row))
        return (struct code_range){0};
    struct code_range function = {indexed_start(rules, low - 1), 0};
    if (low < rows)
        function.to = indexed_start(rules, low);
    else
        dwarf_frame_info(row, NULL, &function.to, NULL);
    free(row);
    return function;
}

struct known_function {
    uint64_t address;
    struct code_range range;
    bool is_sought;
};

struct code_range function_around(const struct unwind_code *code, uint64_t address) {
    struct frame_rules *rules = code ? code->rules : NULL;
    if (!rules || !rules->architecture)
        return (struct code_range){0};
    uint64_t key = address - code->bias;
    struct known_function *known = POOL_ENTRY(&rules->ranges, struct known_function, key);
    if (known && !known->is_sought) {
        *known = (struct known_function){key, indexed_function(rules, key), true};
        const struct function_extent *named =
            known->range.to ? NULL : frame_rules_function_at(rules, key);
        if (named)
            known->range = (struct code_range){named->start, named->start + named->size};
    }
    return known && known->range.to
               ? (struct code_range){known->range.from + code->bias, known->range.to + code->bias}
               : (struct code_range){0};
}

struct span function_bytes(const struct unwind_code *code, struct code_range function) {
    return function.to ? span_first(elf_bytes_at(code->rules->elf, function.from - code->bias),
                                    (size_t)(function.to - function.from))
                       : span_of("");
}

enum call_fit call_fit(const struct unwind_source *source, uint64_t address,
                       const struct unwound_frame *callee) {
    const struct architecture *architecture = source->architecture;
    const struct unwind_code *code = source->find_code(source->context, address - 1, false);
    if (!code)
        return CALL_IS_ABSENT;
    struct code_range function =
        function_around(callee->code, unwound_code_address(architecture, callee));
    if (!code->rules || code->rules->architecture != architecture)
        return architecture->judge_call(source, address, function);
    struct call_key key = {address - code->bias, 0, NULL};
    if (function.to)
        key =
            (struct call_key){key.address, function.from - callee->code->bias, callee->code->rules};
    struct known_call *known = POOL_ENTRY(&code->rules->calls, struct known_call, key);
    if (known && !known->is_judged) {
        known->is_judged = true;
        known->fit = frame_rule_at(code->rules, key.address, true).is_signal_frame
                         ? CALL_IS_POSSIBLE
                         : architecture->judge_call(source, address, function);
    }
    return known ? known->fit : CALL_IS_ABSENT;
}
