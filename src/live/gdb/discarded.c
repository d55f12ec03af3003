#include "live/gdb/discarded.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/output.h"
#include "symbols/debug_file.h"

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

/* An entry of .debug_frame begins with its code's address and size. With size 0 it is ignored. */
static void empty_unwind_entries(Elf *elf) {
    Elf_Scn *section = elf_section_named(elf, ".debug_frame");
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    size_t width = ident[EI_CLASS] == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
    bool is_big_endian = ident[EI_DATA] == ELFDATA2MSB;
    uint64_t real_size = size_at_zero(elf);
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) && !(header.sh_flags & SHF_COMPRESSED)
                         ? elf_getdata(section, NULL)
                         : NULL;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; data && !dwarf_next_cfi(ident, data, false, at, &at, &entry);) {
        if (dwarf_cfi_cie_p(&entry) || (size_t)(entry.fde.end - entry.fde.start) < 2 * width ||
            load_word(entry.fde.start, width, is_big_endian) ||
            load_word(entry.fde.start + width, width, is_big_endian) == real_size)
            continue;
        memset((uint8_t *)data->d_buf + (entry.fde.start - (uint8_t *)data->d_buf) + width, 0,
               width);
        elf_flagdata(data, ELF_C_SET, ELF_F_DIRTY);
    }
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

static bool mend(int fd) {
    Elf *elf = elf_begin(fd, ELF_C_RDWR, NULL);
    if (!elf)
        return false;
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
    empty_unwind_entries(elf);
    move_sections_off_zero(elf);
    bool is_written = elf_update(elf, ELF_C_WRITE) >= 0;
    elf_end(elf);
    return is_written;
}

static bool may_mislead(Elf *elf) {
    GElf_Shdr header;
    return next_at_zero(elf, NULL, &header) &&
           (elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".debug_frame"));
}

int copy_without_discarded(const char *path) {
    elf_version(EV_CURRENT);
    int original = open(path, O_RDONLY | O_CLOEXEC);
    if (original < 0)
        return -1;
    Elf *elf = elf_begin(original, ELF_C_READ_MMAP, NULL);
    struct span bytes = {0};
    bytes.data = may_mislead(elf) ? elf_rawfile(elf, &bytes.size) : NULL;
    int copy = bytes.data ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    if (copy >= 0 && !(write_fully(copy, bytes) && mend(copy))) {
        close(copy);
        copy = -1;
    }
    elf_end(elf);
    close(original);
    return copy;
}
