/*
 * Rebuilds an ELF file from what a process has mapped of it: for the vDSO, and for a library that
 * is gone from the disk. That is enough to unwind it, and to name the functions that it exports.
 */
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "live/inspect.h"
#include "live/native/images.h"

enum { HEADER_BYTES = 4 * KIB, LARGEST_IMAGE = 1024 * MIB };

/* Adds the memory at its offset in the file. */
static bool copy_part(struct buffer *file, pid_t tid, uint64_t address, uint64_t offset,
                      uint64_t size) {
    if (offset > LARGEST_IMAGE || size > LARGEST_IMAGE || !buffer_reserve(file, offset + size))
        return false;
    if (offset > file->size)
        memset(file->data + file->size, 0, offset - file->size);
    file->size = MAX(file->size, offset + size);
    return thread_read_memory(tid, address, file->data + offset, size) == size;
}

/* The loader has turned the link addresses of the symbol tables into real ones. */
static void undo_relocation(struct buffer *file, const GElf_Phdr *dynamic, uint64_t bias) {
    struct span rest =
        span_first(span_after(buffer_span(file), dynamic->p_offset), dynamic->p_filesz);
    for (Elf64_Dyn entry; rest.size >= sizeof entry; rest = span_after(rest, sizeof entry)) {
        memcpy(&entry, rest.data, sizeof entry);
        bool is_address = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
                          entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
        if (is_address && entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(file->data + (rest.data - file->data), &entry, sizeof entry);
    }
}

static bool copy_segments(struct buffer *file, pid_t tid, const struct mapped_code *code) {
    _Alignas(Elf64_Ehdr) char header[HEADER_BYTES];
    if (thread_read_memory(tid, code->header.from, header, sizeof header) != sizeof header)
        return false;
    drop_section_headers(header);
    Elf *elf = elf_memory(header, sizeof header);
    uint64_t bias = 0;
    bool copied = gelf_getclass(elf) == ELFCLASS64 &&
                  elf_mapping_bias(elf, code->address, code->size, code->offset, &bias);
    GElf_Phdr segment;
    GElf_Phdr dynamic = {0};
    for (int i = 0; copied && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            copied =
                copy_part(file, tid, bias + segment.p_vaddr, segment.p_offset, segment.p_filesz);
        else if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    elf_end(elf);
    if (!copied || file->size < sizeof(Elf64_Ehdr))
        return false;
    undo_relocation(file, &dynamic, bias);
    drop_section_headers(file->data);
    return true;
}

int image_copy(pid_t tid, const struct mapped_code *code) {
    struct buffer file = {0};
    bool copied = code->inode ? copy_segments(&file, tid, code)
                              : copy_part(&file, tid, code->address, 0, code->size);
    int fd = copied ? memfd_create("image", MFD_CLOEXEC) : -1;
    if (fd >= 0 && write(fd, file.data, file.size) != (ssize_t)file.size) {
        close(fd);
        fd = -1;
    }
    buffer_free(&file);
    return fd;
}
