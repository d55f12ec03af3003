/* No symbol names a PLT stub. But each jumps through a slot, whose relocation names its target. */
#include <gelf.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/demangle.h"
#include "symbols/debug_file.h"
#include "symbols/elf.h"

enum { STUB_BYTES = 16 };

struct slot {
    uint64_t address;
    const char *name;
};

static void add_slots(struct pool *slots, Elf *elf, Elf_Scn *section) {
    GElf_Shdr header;
    GElf_Shdr of_symbols;
    Elf_Scn *symbols = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
                           ? elf_getscn(elf, header.sh_link)
                           : NULL;
    if (!symbols || !gelf_getshdr(symbols, &of_symbols))
        return;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        struct slot *slot = index && gelf_getsym(elf_getdata(symbols, NULL), index, &symbol)
                                ? POOL_ENTRY(slots, struct slot, relocation.r_offset)
                                : NULL;
        if (slot)
            slot->name = elf_strptr(elf, of_symbols.sh_link, symbol.st_name);
    }
}

/* "jmp *SLOT(%rip)", perhaps after "endbr64" and "bnd". */
static uint64_t slot_of_x86_64(struct span stub, uint64_t address) {
    struct span rest = stub;
    span_take(&rest, "\xf3\x0f\x1e\xfa");
    span_take(&rest, "\xf2");
    if (!span_take(&rest, "\xff\x25") || rest.size < sizeof(int32_t))
        return 0;
    return address + (stub.size - rest.size) + sizeof(int32_t) +
           (uint64_t)(int32_t)load_le32(rest.data);
}

/* "adrp x16, PAGE; ldr x17, [x16, #OFFSET]" */
static uint64_t slot_of_aarch64(struct span stub, uint64_t address) {
    enum { PAGE_SIGN = 1 << 20 };
    uint32_t adrp = stub.size < STUB_BYTES ? 0 : load_le32(stub.data);
    uint32_t ldr = adrp ? load_le32(stub.data + sizeof adrp) : 0;
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    return (((address >> 12) + (pages ^ PAGE_SIGN) - PAGE_SIGN) << 12) +
           (ldr >> 10 & 0xfff) * UINT64_C(8);
}

static void add_stubs(struct table_builder *builder, const struct pool *slots, Elf_Scn *section,
                      bool is_x86_64) {
    GElf_Shdr header;
    const Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return;
    struct buffer name = {0};
    size_t size = header.sh_entsize == STUB_BYTES / 2 ? STUB_BYTES / 2 : STUB_BYTES;
    for (size_t at = 0; at < data->d_size; at += size) {
        struct span stub =
            span_first(span_after((struct span){data->d_buf, data->d_size}, at), size);
        uint64_t address = header.sh_addr + at;
        uint64_t target = (is_x86_64 ? slot_of_x86_64 : slot_of_aarch64)(stub, address);
        const struct slot *slot = pool_find(slots, &target, sizeof target);
        if (!slot || !slot->name)
            continue;
        name.size = 0;
        demangle(&name, span_of(slot->name));
        buffer_add_text(&name, "@plt");
        builder_add(builder, (struct symbol){address, size, .kind = SYMBOL_LOCAL},
                    buffer_span(&name));
    }
    buffer_free(&name);
}

void elf_add_plt(struct table_builder *builder, Elf *elf) {
    static const char *const relocations[] = {".rela.plt", ".rela.dyn"};
    static const char *const stubs[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Ehdr header;
    struct pool slots = {0};
    if (!gelf_getehdr(elf, &header) ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return;
    for (size_t i = 0; i < COUNT_OF(relocations); i++)
        add_slots(&slots, elf, elf_section_named(elf, relocations[i]));
    for (size_t i = 0; i < COUNT_OF(stubs); i++)
        add_stubs(builder, &slots, elf_section_named(elf, stubs[i]), header.e_machine == EM_X86_64);
    pool_free(&slots);
}
