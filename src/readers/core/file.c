#include "readers/core/file.h"

#include <errno.h>
#include <unistd.h>

#include "io/output.h"
#include "io/spool.h"

enum { COPY_BYTES = 64 * KIB };

static bool is_all_zeros(struct span bytes) {
    return !bytes.data[0] && !memcmp(bytes.data, bytes.data + 1, bytes.size - 1);
}

/* Much of a large core is memory that was never touched, so zeros become holes. */
static bool copy_input(struct core_file *file, struct input *input, tracemill_error *error) {
    file->fd = temporary_file();
    file->is_copy = file->fd >= 0;
    if (!file->is_copy)
        return fail_temporary(error);
    for (struct span bytes; (bytes = input_peek(input, COPY_BYTES)).size;) {
        if (is_all_zeros(bytes) ? lseek(file->fd, (off_t)bytes.size, SEEK_CUR) < 0
                                : !write_fully(file->fd, bytes))
            return fail_temporary(error);
        file->size += bytes.size;
        input_consume(input, bytes.size);
    }
    return ftruncate(file->fd, (off_t)file->size) ? fail_temporary(error)
                                                  : input_check(input, error);
}

/* From the offset to the end of its page. */
static struct span cached_bytes(struct core_file *file, uint64_t offset) {
    struct cached_page *page = &file->pages[offset / CORE_PAGE_BYTES % CORE_CACHED_PAGES];
    uint64_t start = offset - offset % CORE_PAGE_BYTES;
    if (offset >= file->size)
        return span_of("");
    if (!page->size || page->offset != start) {
        ssize_t size =
            TEMP_FAILURE_RETRY(pread(file->fd, page->bytes, sizeof page->bytes, (off_t)start));
        if (size < 0)
            fail_system(&file->failure, file->name, "read");
        page->offset = start;
        page->size = size < 0 ? 0 : (size_t)size;
    }
    return span_after((struct span){page->bytes, page->size}, (size_t)(offset - start));
}

struct span core_file_read(struct core_file *file, uint64_t offset, void *into, size_t size) {
    size_t done = 0;
    for (struct span part;
         done < size && (part = span_first(cached_bytes(file, offset + done), size - done)).size;
         done += part.size)
        memcpy((char *)into + done, part.data, part.size);
    return (struct span){into, done};
}

const struct elf_segment *core_segment_from(const struct core_file *file, uint64_t address) {
    size_t index = VECTOR_COUNT_UP_TO(&file->memory, address);
    if (index && address < segment_end(&file->memory.items[index - 1]))
        index--;
    return index < file->memory.count ? &file->memory.items[index] : NULL;
}

struct span core_memory_read(struct core_file *file, uint64_t address, void *into, size_t size) {
    size_t done = 0;
    for (size_t step = 1; done < size && step; done += step, address += step) {
        const struct elf_segment *segment = core_segment_at(file, address);
        uint64_t inside = segment ? address - segment->address : 0;
        if (!segment || inside >= segment->file_size)
            break;
        step = core_file_read(file, saturating_add(segment->offset, inside), (char *)into + done,
                              (size_t)MIN(size - done, segment->file_size - inside))
                   .size;
    }
    return (struct span){into, done};
}

static void expect_bytes(struct core_file *file, uint64_t offset, uint64_t size) {
    if (size)
        file->stated_size = MAX(file->stated_size, saturating_add(offset, size));
}

/* A count that does not fit the header is in the first section's. UNKNOWN if that is cut off. */
static uint64_t count_segments(struct core_file *file) {
    const struct elf_header *header = &file->header;
    if (header->segment_count != PN_XNUM)
        return header->segment_count;
    char bytes[sizeof(Elf64_Shdr)];
    struct cursor cursor =
        cursor_over(core_file_read(file, header->sections_offset, bytes, sizeof bytes));
    cursor_bytes(&cursor, header->layout.word_bytes == sizeof(uint64_t)
                              ? offsetof(Elf64_Shdr, sh_info)
                              : offsetof(Elf32_Shdr, sh_info));
    uint64_t count = elf_take_number(&cursor, header->layout, sizeof(uint32_t));
    return cursor.failed || !header->sections_offset ? UNKNOWN : count;
}

static int by_address(const void *left, const void *right) {
    return COMPARE(((const struct elf_segment *)left)->address,
                   ((const struct elf_segment *)right)->address);
}

static bool read_segments(struct core_file *file, struct reader *reader) {
    const struct elf_header *header = &file->header;
    uint64_t count = count_segments(file);
    uint64_t offset = header->segments_offset;
    uint64_t end = UNKNOWN; /* whatever the count, the table ends where a segment's bytes start */
    for (uint64_t i = 0; i < count && offset < end; i++, offset += header->segment_bytes) {
        char bytes[sizeof(Elf64_Phdr)];
        struct cursor cursor = cursor_over(core_file_read(file, offset, bytes, sizeof bytes));
        struct elf_segment segment = elf_take_segment(&cursor, header->layout);
        expect_bytes(file, offset, header->segment_bytes);
        if (cursor.failed)
            break;
        if (i == MAX_TASKS_AND_FILES)
            return reader_refuse(reader, "segments", MAX_TASKS_AND_FILES);
        expect_bytes(file, segment.offset, segment.file_size);
        if (segment.file_size && segment.offset > offset)
            end = MIN(end, segment.offset);
        if (segment.type == PT_LOAD && segment.memory_size)
            VECTOR_PUSH(&file->memory, segment);
        else if (segment.type == PT_NOTE)
            VECTOR_PUSH(&file->notes, segment);
    }
    VECTOR_SORT(&file->memory, by_address);
    return true;
}

bool core_file_open(struct core_file *file, struct reader *reader) {
    struct input *input = reader->input;
    struct cursor cursor = cursor_over(input_peek(input, sizeof(Elf64_Ehdr)));
    const struct elf_header *header = &file->header;
    file->header = elf_take_header(&cursor);
    file->name = input->name;
    file->fd = input->fd;
    file->size = input->file_size;
    if (header->type != ET_CORE)
        return fail(reader->error, TRACEMILL_FOREIGN, "%s: not an ELF core file", input->name);
    if (!file->size && !copy_input(file, input, reader->error))
        return false;
    if (cursor.failed) {
        expect_bytes(file, file->size, 1);
        return true;
    }
    if (header->segment_bytes != elf_segment_bytes(header->layout))
        return fail(
            reader->error, TRACEMILL_FOREIGN,
            "%s: offset 0: the header says that a segment header has %zu bytes, and not %zu",
            input->name, header->segment_bytes, elf_segment_bytes(header->layout));
    expect_bytes(file, header->sections_offset, header->section_count * header->section_bytes);
    return read_segments(file, reader);
}

void core_file_close(struct core_file *file) {
    if (file->is_copy)
        close(file->fd);
    VECTOR_FREE(&file->memory);
    VECTOR_FREE(&file->notes);
}
