#include "symbols/elf.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

static void add_sections(struct table_builder *builder, Elf *elf) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_flags & SHF_TLS)
            continue;
        builder_add_section(builder, header.sh_addr, header.sh_size,
                            header.sh_flags & SHF_EXECINSTR);
        if (span_is(span_of(elf_strptr(elf, names, header.sh_name)), ".text")) {
            builder->text_start = header.sh_addr;
            builder->has_text_start = true;
        }
    }
}

static void add_symbol(struct table_builder *builder, Dwfl_Module *module, int index) {
    GElf_Sym entry;
    GElf_Addr address = 0;
    GElf_Word section = 0;
    Elf *elf = NULL;
    const char *name =
        dwfl_module_getsym_info(module, index, &entry, &address, &section, &elf, NULL);
    GElf_Shdr header;
    if (!name || !*name || !section || !gelf_getshdr(elf_getscn(elf, section), &header) ||
        !(header.sh_flags & SHF_EXECINSTR))
        return;
    unsigned type = GELF_ST_TYPE(entry.st_info);
    unsigned binding = GELF_ST_BIND(entry.st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    if (type == STT_SECTION || address - header.sh_addr >= header.sh_size)
        return;
    struct symbol symbol = {.address = address,
                            .size = entry.st_size,
                            .section_end = header.sh_addr + header.sh_size,
                            .kind = !is_function           ? SYMBOL_DATA
                                    : binding == STB_LOCAL ? SYMBOL_LOCAL
                                    : binding == STB_WEAK  ? SYMBOL_WEAK
                                                           : SYMBOL_GLOBAL};
    builder_add(builder, symbol, span_of(name));
}

static uint64_t first_segment(Elf *elf) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            return header.p_vaddr;
    return UNKNOWN;
}

bool elf_parse(struct map_parser *parser, tracemill_error *error) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const char *path = parser->file->path;
    Dwfl *session = dwfl_begin(&callbacks);
    int fd = fcntl(parser->lines.input->fd, F_DUPFD_CLOEXEC, 0);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, fd, 0, true) : NULL;
    if (!module && fd >= 0)
        close(fd);
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    Elf *elf =
        module && !dwfl_report_end(session, NULL, NULL) ? dwfl_module_getelf(module, &bias) : NULL;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_type == ET_REL) {
        error_set(error, TRACEMILL_FOREIGN, "%s: cannot use this ELF file: %s", path,
                  elf ? "it is an object file; give the linked program" : dwfl_errmsg(-1));
        dwfl_end(session);
        return false;
    }
    add_sections(&parser->builder, elf);
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++)
        add_symbol(&parser->builder, module, i);
    parser->builder.is_arm = header.e_machine == EM_ARM;
    struct symbol_table *table = map_end_table(parser, span_of(""));
    if (table) {
        table->image_start = first_segment(elf);
        table->debug_info = debug_info_new(session, module);
    }
    if (!table || !table->debug_info)
        dwfl_end(session);
    return true;
}
