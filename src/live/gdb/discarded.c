#include "live/gdb/discarded.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/output.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_file.h"

static Elf_Scn *next_at_zero(Elf *elf, Elf_Scn *section, GElf_Shdr *header) {
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && header->sh_flags & SHF_ALLOC && !header->sh_addr)
            break;
    return section;
}

/* The size of the function that really is at address 0, or else 0. */
static uint64_t size_at_zero(Elf *elf) {
    Elf_Data *table = elf_getdata(elf_section_named(elf, ".symtab"), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx && symbol.st_value <= 1)
            return symbol.st_size; /* Thumb code has 1 for its address */
    return 0;
}

static uint64_t load_word(const uint8_t *bytes, size_t width, bool is_big_endian) {
    uint64_t word = 0;
    for (size_t i = 0; i < width; i++)
        word = word << 8 | bytes[is_big_endian ? i : width - 1 - i];
    return word;
}

static Elf_Scn *unwind_section(Elf *elf) {
    Elf_Scn *section = elf_section_named(elf, ".debug_frame");
    return section ? section : elf_section_named(elf, ".zdebug_frame");
}

/* An entry of .debug_frame begins with its code's address and size. With size 0 it is ignored. */
static void empty_unwind_entries(Elf *elf, Elf_Data *data) {
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    size_t width = ident[EI_CLASS] == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
    bool is_big_endian = ident[EI_DATA] == ELFDATA2MSB;
    uint64_t real_size = size_at_zero(elf);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; !dwarf_next_cfi(ident, data, false, at, &at, &entry);) {
        if (dwarf_cfi_cie_p(&entry) || (size_t)(entry.fde.end - entry.fde.start) < 2 * width ||
            load_word(entry.fde.start, width, is_big_endian) ||
            load_word(entry.fde.start + width, width, is_big_endian) == real_size)
            continue;
        memset((uint8_t *)data->d_buf + (entry.fde.start - (uint8_t *)data->d_buf) + width, 0,
               width);
    }
}

/* The section may be compressed, so it is not mended in place. Gives its new size, or 0. */
static size_t append_unwind_entries(int copy, Elf *elf) {
    struct dwarf_file file = {0};
    dwarf_file_open(&file, elf, DWARF_FOR_UNWINDING);
    Elf_Data *data = file.dwarf ? elf_getdata(unwind_section(elf), NULL) : NULL;
    if (data)
        empty_unwind_entries(elf, data);
    size_t size =
        data && write_fully(copy, (struct span){data->d_buf, data->d_size}) ? data->d_size : 0;
    dwarf_file_close(&file);
    return size;
}

static void use_appended_entries(Elf *elf, size_t offset, size_t size) {
    Elf_Scn *section = unwind_section(elf);
    GElf_Shdr header;
    if (!size || !gelf_getshdr(section, &header))
        return;
    header.sh_offset = offset;
    header.sh_size = size;
    header.sh_addralign = 1;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

/* Only the table of sections changes, so each symbol keeps its address. */
static void move_sections_off_zero(Elf *elf) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_at_zero(elf, section, &header));) {
        header.sh_addr = 1;
        header.sh_offset++;
        header.sh_size -= header.sh_size > 0;
        header.sh_addralign = 1;
        gelf_update_shdr(section, &header);
    }
}

static bool mend(int fd, Elf *original, size_t file_size) {
    size_t appended = append_unwind_entries(fd, original);
    Elf *elf = elf_begin(fd, ELF_C_RDWR, NULL);
    if (!elf)
        return false;
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
    use_appended_entries(elf, file_size, appended);
    move_sections_off_zero(elf);
    bool is_written = elf_update(elf, ELF_C_WRITE) >= 0;
    elf_end(elf);
    return is_written;
}

static bool may_mislead(Elf *elf) {
    GElf_Shdr header;
    return next_at_zero(elf, NULL, &header) && (elf_has_dwarf(elf) || unwind_section(elf));
}

int copy_without_discarded(const char *path) {
    elf_version(EV_CURRENT);
    int original = open(path, O_RDONLY | O_CLOEXEC);
    if (original < 0)
        return -1;
    Elf *elf = elf_begin(original, ELF_C_READ_MMAP_PRIVATE, NULL);
    struct span bytes = {0};
    bytes.data = may_mislead(elf) ? elf_rawfile(elf, &bytes.size) : NULL;
    int copy = bytes.data ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    if (copy >= 0 && !(write_fully(copy, bytes) && mend(copy, elf, bytes.size))) {
        close(copy);
        copy = -1;
    }
    elf_end(elf);
    close(original);
    return copy;
}
