/* What a core's notes say of the process. Its arguments are there too, and are left out. */
#pragma once

#include "readers/core/file.h"

enum { PROCESS_NAME_BYTES = 16, THREAD_REGISTER_BYTES = 34 * sizeof(uint64_t) };

struct core_thread {
    uint64_t tid;
    uint64_t registers_offset; /* in the file */
    size_t registers_size;     /* at most THREAD_REGISTER_BYTES */
};

/* Reading needs a zeroed one. */
struct core_process {
    uint64_t pid; /* or UNKNOWN */
    char name[PROCESS_NAME_BYTES + 1];
    VECTOR(struct core_thread) threads;
    unsigned signal;         /* that the first thread took, or 0 */
    bool is_from_debugger;   /* so the process may have lived on */
    uint64_t signature_bits; /* of a return address, or 0 if they are not stated */

    /* Addresses from the auxiliary vector, each 0 if it is not there. */
    uint64_t program_headers, program_entry, program_path, loader, vdso;

    struct buffer mapped_files; /* the note NT_FILE, if there is one */
    uint64_t mapped_files_offset;
};

/* A damaged note is a finding. */
bool core_process_read(struct core_process *process, struct core_file *file, struct reader *reader);
void core_process_free(struct core_process *process);
