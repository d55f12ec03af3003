#include "unwind/calls.h"

#include <gelf.h>

#include "base/cursor.h"
#include "symbols/debug_file.h"

struct known_call {
    struct call_key {
        uint64_t address, callee; /* link addresses */
        const struct frame_rules *callee_rules;
    } key;
    enum call_fit fit;
    bool is_judged;
};

/* Its section may be unknown, in a file that was copied from memory; or its header be absent. */
static uint64_t eh_frame_address(Elf *elf) {
    enum { POINTER_AT = 4 };
    GElf_Shdr section;
    if (gelf_getshdr(elf_section_named(elf, ".eh_frame"), &section))
        return section.sh_addr;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        struct span pointer = elf_bytes_at(elf, segment.p_vaddr + POINTER_AT);
        if (segment.p_type == PT_GNU_EH_FRAME && pointer.size >= sizeof(int32_t))
            return segment.p_vaddr + POINTER_AT + (uint64_t)(int32_t)load_le32(pointer.data);
    }
    return 0;
}

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct code_range *)left)->from,
                   ((const struct code_range *)right)->from);
}

/*
 * Even a stripped file has an entry there for each function, whose extent libdw does not tell. That
 * has a length, its CIE's offset, and as a rule a relative start and a size: 32 bits each.
 */
static void list_described(struct frame_rules *rules) {
    enum { WORD = sizeof(uint32_t) };
    uint64_t address = eh_frame_address(rules->elf);
    struct span rest = address ? elf_bytes_at(rules->elf, address) : span_of("");
    for (size_t size; rest.size >= 4 * WORD && (size = load_le32(rest.data));
         rest = span_after(rest, WORD + size), address += WORD + size) {
        uint64_t start = address + 2 * WORD + (uint64_t)(int32_t)load_le32(rest.data + 2 * WORD);
        if (load_le32(rest.data + WORD))
            VECTOR_PUSH(&rules->described,
                        (struct code_range){start, start + load_le32(rest.data + 3 * WORD)});
    }
    VECTOR_SORT(&rules->described, by_start);
    rules->has_listed_described = true;
}

struct code_range function_around(const struct unwind_code *code, uint64_t address) {
    struct frame_rules *rules = code ? code->rules : NULL;
    if (!rules || !rules->architecture)
        return (struct code_range){0};
    if (!rules->has_listed_described)
        list_described(rules);
    address -= code->bias;
    size_t count = VECTOR_COUNT_UP_TO(&rules->described, address);
    struct code_range found = count ? rules->described.items[count - 1] : (struct code_range){0};
    if (address >= found.to) {
        const struct function_extent *named = frame_rules_function_at(rules, address);
        if (!named)
            return (struct code_range){0};
        found = (struct code_range){named->start, named->start + named->size};
    }
    return (struct code_range){found.from + code->bias, found.to + code->bias};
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

/* A symbol's value is no pointer. The word before it has its type and its section. */
static bool has_pointer(struct span data, uint64_t address) {
    Elf64_Sym symbol = {0};
    for (size_t at = 0; at + sizeof address <= data.size; at += sizeof address) {
        if (memcmp(data.data + at, &address, sizeof address) != 0)
            continue;
        if (at)
            memcpy(&symbol, data.data + at - sizeof address, sizeof address);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_shndx)
            return true;
    }
    return false;
}

bool is_pointed_to(struct frame_rules *rules, uint64_t address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(rules->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        struct span bytes = elf_bytes_at(rules->elf, segment.p_vaddr);
        if (has_pointer(span_after(bytes, -segment.p_vaddr % sizeof address), address) ||
            (segment.p_flags & PF_X &&
             rules->architecture->takes_address(bytes, segment.p_vaddr, address)))
            return true;
    }
    return false;
}
