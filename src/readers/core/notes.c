#include "readers/core/notes.h"

enum { LONGEST_NOTE = 64 * MIB };

struct note_reader {
    struct core_process *process;
    struct core_file *file;
    struct reader *reader;
    struct elf_layout layout;
    struct buffer data;   /* of the current note */
    uint64_t data_offset; /* in the file */
};

/* These take one kind of note each, and return false if it is too short. */

/* An elf_prstatus has the same fields on every architecture, up to its registers. */
static bool take_thread(struct note_reader *notes, struct cursor cursor) {
    enum { SIGNAL_INFO_BYTES = 12, OTHER_IDS_BYTES = 12, TIME_WORDS = 8 };
    struct core_process *process = notes->process;
    struct elf_layout layout = notes->layout;
    cursor_bytes(&cursor, SIGNAL_INFO_BYTES);
    unsigned signal = (unsigned)elf_take_number(&cursor, layout, sizeof(uint16_t));
    cursor_bytes(&cursor, sizeof(uint16_t) + 2 * layout.word_bytes); /* padding, and two masks */
    uint64_t tid = elf_take_number(&cursor, layout, sizeof(uint32_t));
    cursor_bytes(&cursor, OTHER_IDS_BYTES + TIME_WORDS * layout.word_bytes);
    if (cursor.failed)
        return false;
    if (!process->threads.count)
        process->signal = signal;
    VECTOR_PUSH(&process->threads,
                (struct core_thread){tid, notes->data_offset + notes->data.size - cursor.rest.size,
                                     MIN(cursor.rest.size, THREAD_REGISTER_BYTES)});
    return true;
}

/* The start of an elf_prpsinfo differs between architectures, so this counts from its end. */
static bool take_process(struct note_reader *notes, struct cursor cursor) {
    enum { IDS_BYTES = 16, ARGUMENTS_BYTES = 80 };
    struct core_process *process = notes->process;
    size_t tail = IDS_BYTES + PROCESS_NAME_BYTES + ARGUMENTS_BYTES;
    if (cursor.rest.size < tail)
        return false;
    cursor_bytes(&cursor, cursor.rest.size - tail);
    process->pid = elf_take_number(&cursor, notes->layout, sizeof(uint32_t));
    cursor_bytes(&cursor, IDS_BYTES - sizeof(uint32_t));
    memcpy(process->name, cursor.rest.data, PROCESS_NAME_BYTES);
    process->is_from_debugger = !process->threads.count; /* others write a thread first */
    return true;
}

static bool take_auxiliary_vector(struct note_reader *notes, struct cursor cursor) {
    struct core_process *process = notes->process;
    uint64_t *wanted[] = {[AT_PHDR] = &process->program_headers,
                          [AT_ENTRY] = &process->program_entry,
                          [AT_EXECFN] = &process->program_path,
                          [AT_BASE] = &process->loader,
                          [AT_SYSINFO_EHDR] = &process->vdso};
    for (uint64_t key; (key = elf_take_word(&cursor, notes->layout)) != AT_NULL;) {
        uint64_t value = elf_take_word(&cursor, notes->layout);
        if (key < COUNT_OF(wanted) && wanted[key])
            *wanted[key] = value;
    }
    return true;
}

static bool take_mapped_files(struct note_reader *notes, struct cursor cursor) {
    buffer_set(&notes->process->mapped_files, cursor.rest);
    notes->process->mapped_files_offset = notes->data_offset;
    return true;
}

static bool take_signature_masks(struct note_reader *notes, struct cursor cursor) {
    elf_take_word(&cursor, notes->layout); /* that of pointers to data */
    notes->process->signature_bits = elf_take_word(&cursor, notes->layout);
    return !cursor.failed;
}

static const struct note_kind {
    const char *owner;
    uint32_t type;
    bool (*take)(struct note_reader *notes, struct cursor cursor);
} kinds[] = {
    {"CORE", NT_PRSTATUS, take_thread},
    {"CORE", NT_PRPSINFO, take_process},
    {"CORE", NT_AUXV, take_auxiliary_vector},
    {"CORE", NT_FILE, take_mapped_files},
    {"LINUX", NT_ARM_PAC_MASK, take_signature_masks},
};

static const struct note_kind *find_kind(struct elf_note note, struct span owner) {
    owner = span_first(owner, note.name_size);
    owner.size = strnlen(owner.data, owner.size);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].type == note.type && span_is(owner, kinds[i].owner))
            return &kinds[i];
    return NULL;
}

static void take_note(struct note_reader *notes, const struct note_kind *kind, uint64_t offset,
                      struct elf_note note) {
    bool is_too_long = note.data_size > LONGEST_NOTE;
    notes->data.size = 0;
    notes->data_offset = offset + note.data_offset;
    if (!is_too_long && buffer_reserve(&notes->data, note.data_size))
        notes->data.size =
            core_file_read(notes->file, notes->data_offset, notes->data.data, note.data_size).size;
    if (is_too_long || !kind->take(notes, cursor_over(buffer_span(&notes->data))))
        reader_report(notes->reader, at_offset(FINDING_CORRUPT, offset),
                      "a note of type %#x cannot have %s, so it is not read", note.type,
                      say_count(note.data_size, "byte").text);
}

/* A note that the file's end cuts off is left to the finding about that. */
static bool read_notes(struct note_reader *notes, uint64_t offset, uint64_t end) {
    while (offset < end) {
        char bytes[NOTE_HEADER_BYTES + sizeof "LINUX"];
        struct cursor cursor =
            cursor_over(core_file_read(notes->file, offset, bytes, sizeof bytes));
        struct elf_note note = elf_take_note(&cursor, notes->layout);
        uint64_t data_end = saturating_add(offset, note.data_offset + note.data_size);
        if (!cursor.failed && data_end > end)
            reader_report(notes->reader, at_offset(FINDING_CORRUPT, offset),
                          "a note runs past the end of the notes; any threads after it are lost");
        if (cursor.failed || data_end > MIN(end, notes->file->size))
            break;
        const struct note_kind *kind = find_kind(note, cursor.rest);
        if (kind)
            take_note(notes, kind, offset, note);
        if (notes->process->threads.count + notes->reader->finding_count > MAX_THREADS)
            return reader_refuse(notes->reader, "threads", MAX_THREADS);
        offset += note.next_offset;
    }
    return true;
}

bool core_process_read(struct core_process *process, struct core_file *file,
                       struct reader *reader) {
    struct note_reader notes = {process, file, reader, .layout = file->header.layout};
    bool is_read = true;
    uint64_t end = 0;
    process->pid = UNKNOWN;
    VECTOR_EACH (segment, &file->notes) {
        uint64_t start = MAX(end, segment->offset); /* so that no byte is read twice */
        end = MAX(end, saturating_add(segment->offset, segment->file_size));
        is_read = is_read && read_notes(&notes, start, end);
    }
    buffer_free(&notes.data);
    return is_read;
}

void core_process_free(struct core_process *process) {
    VECTOR_FREE(&process->threads);
    buffer_free(&process->mapped_files);
}
