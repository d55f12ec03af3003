#include "readers/core/stacks.h"

enum { LARGEST_VDSO = MIB, FRAMES_WITHOUT_MEMORY = 4 };

/* For architectures that cannot be unwound: which word of a thread's registers is its address. */
static const struct {
    unsigned machine, pc_slot;
} lesser_architectures[] = {
    {EM_386, 12}, {EM_PPC, 32}, {EM_PPC64, 32}, {EM_RISCV, 0}, {EM_S390, 1}};

/* Executable memory that is no file's, such as a just-in-time compiler makes. */
static const struct unwind_code anonymous_code;

void core_stacks_open(struct core_stacks *stacks, struct core_mappings *mappings) {
    const struct elf_header *header = &mappings->file->header;
    struct reader *reader = mappings->reader;
    stacks->mappings = mappings;
    stacks->architecture = architecture_find(
        header->machine, header->layout.word_bytes == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32,
        header->layout.is_big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    stacks->loaded.files.library = reader->settings.symbols;
    stacks->loaded.files.warnings = reader->warnings;
    stacks->pid = mappings->process->pid;
    stacks->spare_frames = mappings->file->size / header->layout.word_bytes;
    if (!stacks->architecture && mappings->process->threads.count)
        reader_remark(reader, "architecture",
                      "only little-endian x86-64, aarch64 and ARM are unwound, and this is ELF "
                      "machine %u, so a stack has one frame at most; GDB's `thread apply all bt` "
                      "gives a dump that can be read",
                      header->machine);
}

/* The kernel's code in a process is in no file, but a core has all of it. */
static void give_vdso(struct core_stacks *stacks, const struct mapping *mapping) {
    struct buffer image = {0};
    size_t size = (size_t)MIN(mapping->size, LARGEST_VDSO);
    if (buffer_reserve(&image, size) &&
        core_memory_read(stacks->mappings->file, mapping->address, image.data, size).size == size)
        module_file_give(&stacks->loaded.files, (struct file_identity){.module = mapping->module},
                         (struct span){image.data, size});
    buffer_free(&image);
}

void core_stacks_load(struct core_stacks *stacks, const struct core_mapping *mapping) {
    struct reader *reader = stacks->mappings->reader;
    struct span path = pool_span(mapping->path);
    struct code_load load = {
        stacks->pid, UNKNOWN,
        .mapping = {mapping->address, mapping->size, mapping->offset,
                    tables_module(reader->tables, path, pool_span(mapping->build_id)),
                    MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE | MAPPING_HAS_OFFSET}};
    const struct recorded_code *code = loaded_code_add(&stacks->loaded, reader->batch, load);
    if (code && mapping->address == stacks->mappings->process->vdso)
        give_vdso(stacks, code->mapping);
}

static bool read_memory(void *context, uint64_t address, void *into, size_t size) {
    const struct core_stacks *stacks = context;
    return core_memory_read(stacks->mappings->file, address, into, size).size == size;
}

static const struct unwind_code *find_code(void *context, uint64_t address, bool is_certain) {
    struct core_stacks *stacks = context;
    const struct unwind_code *code = loaded_code_find_rules(&stacks->loaded, stacks->pid, address);
    const struct elf_segment *segment =
        code ? NULL : core_segment_at(stacks->mappings->file, address);
    (void)is_certain;
    return segment && segment->flags & PF_X ? &anonymous_code : code;
}

static void take_first_frame(struct core_stacks *stacks, struct cursor registers) {
    const struct elf_header *header = &stacks->mappings->file->header;
    for (size_t i = 0; i < COUNT_OF(lesser_architectures); i++) {
        if (lesser_architectures[i].machine != header->machine)
            continue;
        cursor_bytes(&registers, lesser_architectures[i].pc_slot * header->layout.word_bytes);
        uint64_t pc = elf_take_word(&registers, header->layout);
        if (!registers.failed)
            VECTOR_PUSH(&stacks->unwound, (struct unwound_frame){pc, find_code(stacks, pc, true),
                                                                 UNWOUND_INTERRUPTED});
    }
}

/* Returns whether the stack is whole. */
static bool unwind_thread(struct core_stacks *stacks, const struct core_thread *thread) {
    const struct architecture *architecture = stacks->architecture;
    char bytes[THREAD_REGISTER_BYTES];
    struct span saved = core_file_read(stacks->mappings->file, thread->registers_offset, bytes,
                                       thread->registers_size);
    stacks->unwound.count = 0;
    if (!architecture) {
        take_first_frame(stacks, cursor_over(saved));
        return false;
    }
    struct registers registers = registers_from_user(architecture, saved);
    if (!registers_have(&registers, architecture->pc) ||
        !registers_have(&registers, architecture->sp)) {
        reader_report(stacks->mappings->reader,
                      at_offset(FINDING_CORRUPT, thread->registers_offset),
                      "a thread's note ends inside its registers, so it has no stack");
        return false;
    }
    struct unwind_source source = {architecture,   stacks,
                                   read_memory,    read_memory,
                                   find_code,      stacks->mappings->process->signature_bits,
                                   .is_dump = true};
    size_t deepest = (size_t)MIN(stacks->spare_frames + FRAMES_WITHOUT_MEMORY, MAX_STACK_DEPTH);
    enum stack_end end = unwind(&source, &registers, deepest, &stacks->unwound).end;
    stacks->spare_frames -= MIN(stacks->spare_frames, stacks->unwound.count);
    return end == STACK_IS_WHOLE;
}

/* With no build ID, a file was found by its name among the user's. */
static bool check_file(struct core_stacks *stacks, const struct recorded_code *code) {
    struct core_mappings *mappings = stacks->mappings;
    const struct module *module = code->mapping->module;
    if (module->build_id || !code->file || !strcmp(module->path, VDSO_MODULE))
        return true;
    size_t count = VECTOR_COUNT_UP_TO(&mappings->all, code->mapping->address);
    struct core_mapping *mapping = count ? &mappings->all.items[count - 1] : NULL;
    if (!mapping || mapping->is_checked)
        return true;
    mapping->is_checked = true;
    const char *difference = core_image_difference(mappings->file, mapping->landmarks,
                                                   code->file->elf, code->unwind.bias);
    if (difference)
        return fail(mappings->reader->error, TRACEMILL_USAGE,
                    "%s: %s is not the build that ran, since its %s differs; give the right one "
                    "with --symbols, or none",
                    mappings->file->name, code->file->path, difference);
    reader_remark(
        mappings->reader, "build_id",
        "the core lacks build IDs, so files were matched by their names and layout alone");
    return true;
}

bool core_stacks_take(struct core_stacks *stacks, const struct core_thread *thread,
                      struct detail *sample) {
    struct reader *reader = stacks->mappings->reader;
    bool is_whole = unwind_thread(stacks, thread);
    VECTOR_EACH (frame, &stacks->unwound) {
        if (frame->code == &anonymous_code)
            frame->code = NULL;
        if (frame->code && !check_file(stacks, (const struct recorded_code *)frame->code))
            return false;
    }
    struct unnamed_stack stack = {.count = stacks->unwound.count};
    loaded_code_name(&stacks->loaded, reader->tables, stacks->unwound.items, &stack, 1, false);
    sample->stack = stack.named;
    if (!is_whole || stack.is_cut)
        sample->flags |= DETAIL_PARTIAL;
    return true;
}

void core_stacks_free(struct core_stacks *stacks) {
    loaded_code_free(&stacks->loaded);
    VECTOR_FREE(&stacks->unwound);
}
