/* No symbol names a PLT stub. But each jumps through a slot, whose relocation names its target. */
#include <gelf.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/demangle.h"
#include "symbols/debug_file.h"
#include "symbols/elf.h"

enum { WORD = 4 };

struct slot {
    uint64_t address;
    const char *name;
    uint64_t resolver; /* in place of a name: the indirect function that chooses the target */
};

/* The bytes where a stub may start. */
struct stub_site {
    struct span code;
    uint64_t address;
    uint64_t got; /* the table that i386 keeps in %ebx */
};

/* "jmp *SLOT(%rip)", perhaps after "endbr64" and "bnd". */
static uint64_t slot_of_x86_64(struct stub_site site) {
    struct span rest = site.code;
    span_take(&rest, "\xf3\x0f\x1e\xfa");
    span_take(&rest, "\xf2");
    if (!span_take(&rest, "\xff\x25") || rest.size < WORD)
        return 0;
    return site.address + (site.code.size - rest.size) + WORD +
           (uint64_t)(int32_t)load_le32(rest.data);
}

/* "jmp *SLOT" or "jmp *OFFSET(%ebx)", perhaps after "endbr32". */
static uint64_t slot_of_i386(struct stub_site site) {
    span_take(&site.code, "\xf3\x0f\x1e\xfb");
    bool is_relative = span_take(&site.code, "\xff\xa3");
    if (!(is_relative || span_take(&site.code, "\xff\x25")) || site.code.size < WORD)
        return 0;
    return (uint32_t)(load_le32(site.code.data) + (is_relative ? site.got : 0));
}

static uint32_t word_at(struct stub_site site, size_t index) {
    return site.code.size < (index + 1) * WORD ? 0 : load_le32(site.code.data + index * WORD);
}

/* "adrp x16, PAGE; ldr x17, [x16, #OFFSET]", perhaps after "bti c". */
static uint64_t slot_of_aarch64(struct stub_site site) {
    enum { PAGE_SIGN = 1 << 20 };
    size_t first = word_at(site, 0) == 0xd503245f;
    uint32_t adrp = word_at(site, first);
    uint32_t ldr = word_at(site, first + 1);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    return ((((site.address + first * WORD) >> 12) + (pages ^ PAGE_SIGN) - PAGE_SIGN) << 12) +
           (ldr >> 10 & 0xfff) * UINT64_C(8);
}

/* "add ip, pc, #A; add ip, ip, #B; ldr pc, [ip, #C]!", perhaps after "bx pc" for callers in Thumb.
 */
static uint64_t slot_of_arm(struct stub_site site) {
    size_t at = (word_at(site, 0) & 0xffff) == 0x4778;
    uint32_t slot = (uint32_t)(site.address + (at + 2) * WORD);
    if (word_at(site, at) >> 12 != 0xe28fc)
        return 0;
    do {
        uint32_t add = word_at(site, at++);
        unsigned rotation = (add >> 8 & 15) * 2;
        slot += (add & 0xff) >> rotation | (add & 0xff) << (-rotation & 31);
    } while (word_at(site, at) >> 12 == 0xe28cc);
    return word_at(site, at) >> 12 == 0xe5bcf ? slot + (word_at(site, at) & 0xfff) : 0;
}

/* "auipc t3, HIGH; ld t3, LOW(t3)", or lw. */
static uint64_t slot_of_riscv(struct stub_site site) {
    uint32_t auipc = word_at(site, 0);
    uint32_t load = word_at(site, 1);
    if ((auipc & 0xfff) != 0xe17 || (load & 0xfefff) != 0xe2e03)
        return 0;
    return site.address + (uint64_t)(int32_t)(auipc & 0xfffff000) + (uint64_t)((int32_t)load >> 20);
}

static const struct stub_kind {
    unsigned machine, alignment, largest, indirect_relocation;
    uint64_t (*slot_of)(struct stub_site site);
} kinds[] = {
    {EM_X86_64, 8, 16, R_X86_64_IRELATIVE, slot_of_x86_64},
    {EM_386, 8, 16, R_386_IRELATIVE, slot_of_i386},
    {EM_AARCH64, WORD, 24, R_AARCH64_IRELATIVE, slot_of_aarch64},
    {EM_ARM, WORD, 20, R_ARM_IRELATIVE, slot_of_arm},
    {EM_RISCV, 16, 16, R_RISCV_IRELATIVE, slot_of_riscv},
};

struct stub_search {
    struct table_builder *builder;
    const struct stub_kind *kind;
    Elf *elf;
    struct pool slots;
    struct pool resolvers; /* slots too, by the address of an indirect function */
    uint64_t got;
};

static bool get_relocation(Elf_Scn *section, const GElf_Shdr *header, int index,
                           GElf_Rela *relocation) {
    GElf_Rel plain;
    if (header->sh_type == SHT_RELA)
        return gelf_getrela(elf_getdata(section, NULL), index, relocation);
    if (header->sh_type != SHT_REL || !gelf_getrel(elf_getdata(section, NULL), index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void add_slots(struct stub_search *search, Elf_Scn *section, const GElf_Shdr *header) {
    GElf_Shdr of_symbols = {0};
    Elf_Scn *symbols = elf_getscn(search->elf, header->sh_link);
    GElf_Rela relocation;
    GElf_Sym symbol;
    gelf_getshdr(symbols, &of_symbols);
    for (int i = 0; get_relocation(section, header, i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        bool is_named = index && gelf_getsym(elf_getdata(symbols, NULL), index, &symbol);
        struct slot *slot =
            is_named || GELF_R_TYPE(relocation.r_info) == search->kind->indirect_relocation
                ? POOL_ENTRY(&search->slots, struct slot, relocation.r_offset)
                : NULL;
        if (slot && is_named)
            slot->name = elf_strptr(search->elf, of_symbols.sh_link, symbol.st_name);
        else if (slot)
            slot->resolver = (uint64_t)relocation.r_addend;
    }
}

/* Of its names, the one with the fewest underscores is the one that programs call. */
static void add_resolvers(struct stub_search *search, Elf_Scn *section, const GElf_Shdr *header) {
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC || !symbol.st_value)
            continue;
        struct slot *resolver = POOL_ENTRY(&search->resolvers, struct slot, symbol.st_value);
        const char *name = elf_strptr(search->elf, header->sh_link, symbol.st_name);
        bool is_weak = GELF_ST_BIND(symbol.st_info) == STB_WEAK;
        if (resolver && name &&
            (!resolver->name || strspn(name, "_") + is_weak <= strspn(resolver->name, "_")))
            resolver->name = name;
    }
}

static const char *target_of(const struct stub_search *search, struct stub_site site) {
    uint64_t address = search->kind->slot_of(site);
    const struct slot *slot = address ? pool_find(&search->slots, &address, sizeof address) : NULL;
    if (slot && !slot->name)
        slot = pool_find(&search->resolvers, &slot->resolver, sizeof slot->resolver);
    return slot ? slot->name : NULL;
}

/* Stubs differ in size, so each runs to the next. A prefix is no stub of its own. */
static void add_stubs(struct stub_search *search, const char *section) {
    GElf_Shdr header;
    if (!gelf_getshdr(elf_section_named(search->elf, section), &header))
        return;
    struct span code = elf_section_bytes(search->elf, section);
    struct buffer name = {0};
    uint64_t last_slot = 0;
    size_t first = search->builder->symbols.count;
    for (size_t at = 0; at < code.size; at += search->kind->alignment) {
        struct stub_site site = {span_first(span_after(code, at), search->kind->largest),
                                 header.sh_addr + at, search->got};
        uint64_t slot = search->kind->slot_of(site);
        if (!slot || slot == last_slot)
            continue;
        last_slot = slot;
        struct symbol *previous =
            search->builder->symbols.count > first ? VECTOR_LAST(&search->builder->symbols) : NULL;
        if (previous)
            previous->size = MIN(previous->size, site.address - previous->address);
        const char *target = target_of(search, site);
        if (!target)
            continue;
        name.size = 0;
        demangle(&name, span_of(target));
        buffer_add_text(&name, "@plt");
        builder_add(search->builder,
                    (struct symbol){site.address, site.code.size, .kind = SYMBOL_LOCAL},
                    buffer_span(&name));
    }
    buffer_free(&name);
}

void elf_add_plt(struct table_builder *builder, Elf *elf) {
    static const char *const stubs[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct stub_search search = {builder, .elf = elf};
    GElf_Ehdr file;
    GElf_Shdr header;
    for (size_t i = 0; gelf_getehdr(elf, &file) && i < COUNT_OF(kinds); i++)
        search.kind = kinds[i].machine == file.e_machine ? &kinds[i] : search.kind;
    if (!search.kind)
        return;
    if (gelf_getshdr(elf_section_named(elf, ".got.plt"), &header) ||
        gelf_getshdr(elf_section_named(elf, ".got"), &header))
        search.got = header.sh_addr;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_resolvers(&search, section, &header);
        else if (header.sh_flags & SHF_ALLOC)
            add_slots(&search, section, &header);
    }
    for (size_t i = 0; i < COUNT_OF(stubs); i++)
        add_stubs(&search, stubs[i]);
    pool_free(&search.slots);
    pool_free(&search.resolvers);
}
