/* libelf would take three times as long to decompress the sections, and may not know zstd. */
#include "symbols/dwarf_file.h"

#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include "symbols/debug_file.h"

enum { BY_ZSTD = 2, BEST_ZLIB_RATIO = 1032, BEST_ZSTD_RATIO = 32768 };

bool elf_has_dwarf(Elf *elf) {
    return elf && (elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".zdebug_info"));
}

static bool decompress(GElf_Chdr how, struct span packed, void *into) {
    if (how.ch_type == BY_ZSTD)
        return ZSTD_decompress(into, how.ch_size, packed.data, packed.size) == how.ch_size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        memory_note_failure();
    bool is_done =
        inflater && how.ch_type == ELFCOMPRESS_ZLIB &&
        !libdeflate_zlib_decompress(inflater, packed.data, packed.size, into, how.ch_size, NULL);
    libdeflate_free_decompressor(inflater);
    return is_done;
}

static bool unpack(struct dwarf_file *file, Elf *elf, Elf_Scn *section) {
    GElf_Chdr how;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &how))
        return false;
    struct span packed = span_after((struct span){data->d_buf, data->d_size},
                                    gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
    if (how.ch_size / (how.ch_type == BY_ZSTD ? BEST_ZSTD_RATIO : BEST_ZLIB_RATIO) > packed.size ||
        !VECTOR_RESERVE(&file->unpacked, file->unpacked.count + 1))
        return false;
    void *bytes = file->unpacked.items[file->unpacked.count++] = memory_resize(NULL, how.ch_size);
    if (!bytes || !decompress(how, packed, bytes))
        return false;
    data->d_buf = bytes;
    data->d_size = how.ch_size;
    data->d_type = ELF_T_BYTE;
    return true;
}

/* The name is what follows ".debug_". */
static bool is_needed(struct span name, enum dwarf_use use) {
    static const char *const not_for_names[] = {"frame", "loc", "mac", NULL};
    return use == DWARF_FOR_UNWINDING ? span_is(name, "frame")
                                      : !span_starts_any(name, not_for_names);
}

void dwarf_file_open(struct dwarf_file *file, Elf *elf, enum dwarf_use use) {
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        struct span name = span_of(elf_strptr(elf, names, header.sh_name));
        if (!span_take(&name, ".debug_") && !span_take(&name, ".zdebug_"))
            continue;
        if (!is_needed(name, use))
            header.sh_type = SHT_NOBITS;
        else if (header.sh_flags & SHF_COMPRESSED && !unpack(file, elf, section))
            file->has_bad_section = true;
        else
            header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section, &header);
    }
    file->dwarf = file->has_bad_section ? NULL : dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

void dwarf_file_close(struct dwarf_file *file) {
    dwarf_end(file->dwarf);
    VECTOR_EACH (bytes, &file->unpacked)
        free(*bytes);
    VECTOR_FREE(&file->unpacked);
    *file = (struct dwarf_file){0};
}
