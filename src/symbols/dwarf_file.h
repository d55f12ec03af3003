/* Opens the DWARF of an ELF file, whose sections may be compressed. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vector.h"

/* A zeroed one is closed. */
struct dwarf_file {
    Dwarf *dwarf; /* NULL if there is none that can be read */
    VECTOR(void *) unpacked;
    bool has_bad_section; /* one that cannot be decompressed */
};

bool elf_has_dwarf(Elf *elf);

enum dwarf_use { DWARF_FOR_NAMES, DWARF_FOR_UNWINDING };

/*
 * The ELF file must outlive the result. It must be mapped privately, and for this use alone: the
 * debug sections that this does not need are hidden, so that nobody decompresses them.
 */
void dwarf_file_open(struct dwarf_file *file, Elf *elf, enum dwarf_use use);

void dwarf_file_close(struct dwarf_file *file);
