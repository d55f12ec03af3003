#include "symbols/elf.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/ranking.h"
#include "symbols/dwarf_file.h"

/* Where a section's bytes are stored, which differs from its address if they are copied to RAM. */
static uint64_t load_address_of(Elf *elf, uint64_t address) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_memsz)
            return header.p_paddr + (address - header.p_vaddr);
    return address;
}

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
        builder_add_output(builder, header.sh_addr, header.sh_size,
                           load_address_of(elf, header.sh_addr));
        if (span_is(span_of(elf_strptr(elf, names, header.sh_name)), ".text")) {
            builder->text_start = header.sh_addr;
            builder->has_text_start = true;
        }
    }
}

/* An image that was copied from a process's memory has no sections, so its segments stand in. */
static bool find_section(Elf *elf, GElf_Word section, uint64_t address, GElf_Shdr *header) {
    if (elf_nextscn(elf, NULL))
        return gelf_getshdr(elf_getscn(elf, section), header) && header->sh_flags & SHF_ALLOC &&
               !(header->sh_flags & SHF_TLS) && address - header->sh_addr < header->sh_size;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        *header = (GElf_Shdr){.sh_addr = segment.p_vaddr,
                              .sh_size = segment.p_memsz,
                              .sh_flags = segment.p_flags & PF_X ? SHF_EXECINSTR : 0};
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return true;
    }
    return false;
}

/* A version follows as "@@NAME_1.2" or "@NAME_1.2". Go's names may have an "@" of their own. */
static struct span without_version(struct span name) {
    if (!span_contains(name, "/"))
        span_split(name, "@", &name, NULL);
    return name;
}

static void add_symbol(struct table_builder *builder, Dwfl_Module *module, int index) {
    GElf_Sym entry;
    GElf_Addr address = 0;
    GElf_Word section = 0;
    Elf *elf = NULL;
    const char *text =
        dwfl_module_getsym_info(module, index, &entry, &address, &section, &elf, NULL);
    GElf_Shdr header;
    if (!text || !*text || !section || !find_section(elf, section, address, &header))
        return;
    unsigned type = GELF_ST_TYPE(entry.st_info);
    unsigned binding = GELF_ST_BIND(entry.st_info);
    bool is_in_code = header.sh_flags & SHF_EXECINSTR;
    struct span name = without_version(span_of(text));
    if (type == STT_OBJECT || (type == STT_NOTYPE && !is_in_code))
        builder_add_variable(
            builder, (struct variable){address, entry.st_size, .is_global = binding != STB_LOCAL},
            name);
    if (type == STT_SECTION || !is_in_code)
        return;
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    struct symbol symbol = {.address = address,
                            .size = entry.st_size,
                            .section_end = header.sh_addr + header.sh_size,
                            .kind = !is_function           ? SYMBOL_DATA
                                    : binding == STB_LOCAL ? SYMBOL_LOCAL
                                    : binding == STB_WEAK  ? SYMBOL_WEAK
                                                           : SYMBOL_GLOBAL};
    builder_add(builder, symbol, name);
}

static int compare_sources(const void *a, const void *b) {
    return COMPARE(((const struct function_source *)a)->address,
                   ((const struct function_source *)b)->address);
}

/* Each object's static symbols follow one that names its source. */
static void add_sources(struct symbol_table *table, Dwfl_Module *module, struct arena *names) {
    const char *file = NULL;
    for (int i = 1, count = dwfl_module_getsymtab_first_global(module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address = 0;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE)
            file = *name ? arena_copy(names, span_of(name)) : NULL;
        else if (name && file && GELF_ST_TYPE(entry.st_info) == STT_FUNC)
            VECTOR_PUSH(&table->sources, (struct function_source){address, file});
    }
    VECTOR_SORT_BY_KEY(&table->sources, compare_sources);
}

static void add_segments(struct symbol_table *table, Elf *elf) {
    GElf_Phdr header;
    GElf_Ehdr file;
    table->is_position_independent = gelf_getehdr(elf, &file) && file.e_type == ET_DYN;
    table->has_true_offsets = true;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (table->image_start == UNKNOWN)
            table->image_start = header.p_vaddr;
        if (!(header.p_flags & PF_X))
            continue;
        table->has_true_offsets &= header.p_filesz == header.p_memsz;
        VECTOR_PUSH(&table->code_segments, (struct load_segment){header.p_vaddr, header.p_memsz,
                                                                 header.p_offset, header.p_align});
    }
}

/* Also in a debug file, where the section has no contents. UNKNOWN if there is none. */
static uint64_t text_address(Elf *elf) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            span_is(span_of(elf_strptr(elf, names, header.sh_name)), ".text"))
            return header.sh_addr;
    }
    return UNKNOWN;
}

/* In place of elfutils' own search, which would ask the servers in $DEBUGINFOD_URLS. */
static struct debug_source find_debug_file(struct symbol_file *file, Elf *elf) {
    struct debug_source source = {{.fd = -1}, .finder = file->finder};
    struct debug_link link = {file->path, .id = build_id_of_elf(elf)};
    struct buffer path = {0};
    link.name = dwelf_elf_gnu_debuglink(elf, &link.checksum);
    if (!elf_has_dwarf(elf) || !elf_section_named(elf, ".symtab"))
        source.file = debug_file_open(&link, file->finder, &path);
    source.path = arena_copy(&file->names, buffer_span(&path));
    buffer_free(&path);
    return source;
}

/* Takes over the debug file. NULL if neither that nor the module's own has DWARF. */
static struct debug_info *find_dwarf(struct map_parser *parser, Elf *elf,
                                     struct debug_source source) {
    if (elf_has_dwarf(elf)) {
        elf_file_close(source.file);
        source.file.fd = fcntl(parser->lines.input->fd, F_DUPFD_CLOEXEC, 0);
        source.file.elf = elf_begin(source.file.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
        source.path = parser->file->path;
    }
    if (!elf_has_dwarf(source.file.elf)) {
        elf_file_close(source.file);
        return NULL;
    }
    uint64_t now = text_address(elf);
    uint64_t before = text_address(source.file.elf);
    source.bias = now == UNKNOWN || before == UNKNOWN ? 0 : now - before;
    return debug_info_new(source);
}

/* elfutils asks for it if the module's own file has no symbols. */
static int give_debug_file(Dwfl_Module *module, void **source, const char *module_name,
                           Dwarf_Addr base, const char *path, const char *link_name,
                           GElf_Word checksum, char **found_path) {
    (void)module, (void)module_name, (void)base, (void)path, (void)link_name, (void)checksum;
    int fd = ((const struct debug_source *)*source)->file.fd;
    *found_path = NULL;
    return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool is_from_gold(Elf *elf) {
    return elf_section_named(elf, ".note.gnu.gold-version");
}

/* GNU ld folds no code. The others sign their work. */
static enum folding folding_of(Elf *elf) {
    struct span comment = elf_section_bytes(elf, ".comment");
    return is_from_gold(elf) || span_contains(comment, "Linker: ") ||
                   span_contains(comment, "mold ")
               ? FOLDING_BY_LINKER
               : FOLDING_BY_COMPILER;
}

static void read_module(struct map_parser *parser, Dwfl_Module *module, Elf *elf) {
    void **user_data = NULL;
    dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
    struct debug_source source = find_debug_file(parser->file, elf);
    *user_data = &source;
    add_sections(&parser->builder, elf);
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++)
        add_symbol(&parser->builder, module, i);
    bool has_only_stubs = !parser->builder.symbols.count;
    elf_add_plt(&parser->builder, elf);
    parser->builder.folding = folding_of(elf);
    struct symbol_table *table = map_end_table(parser, span_of(""));
    if (!table) {
        elf_file_close(source.file);
        return;
    }
    struct build_id id = build_id_of_elf(elf);
    table->build_id = id.text[0] ? arena_copy(&parser->file->names, span_of(id.text)) : NULL;
    table->is_elf = true;
    table->debug_info = find_dwarf(parser, elf, source);
    table->may_hide_folded = table->debug_info && is_from_gold(elf);
    table->has_only_stubs = has_only_stubs;
    add_segments(table, elf);
    add_sources(table, module, &parser->file->names);
}

bool elf_parse(struct map_parser *parser, tracemill_error *error) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = give_debug_file,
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
    parser->builder.is_arm = header.e_machine == EM_ARM;
    read_module(parser, module, elf);
    dwfl_end(session);
    return true;
}
