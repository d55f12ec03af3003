#include "io/archive_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/units.h"
#include "io/decode.h"
#include "io/libarchive.h"
#include "io/output.h"
#include "io/spool.h"

enum { TAR_MAGIC_AT = 257, TAR_HEADER_BYTES = 512, STEP_BYTES = 64 * KIB };
enum { MOST_PROBLEMS = 1000 };

struct extraction {
    struct archive_folder *result;
    struct archive_usage *usage;
    tracemill_error *error;
    struct input *input;
    struct libarchive lib;
    struct archive *reader;
    bool is_zip;
    bool wanted_more; /* than the input has */
    bool has_ended;   /* at trouble that has been told of */

    const char *member; /* its name in the archive */
    struct buffer path; /* in the folder */
    struct buffer scratch;
    uint64_t left_out;
    const char *first_left_out;
};

static bool is_zip(struct span head) {
    return span_starts(head, "PK\3\4") || span_starts(head, "PK\5\6");
}

static bool is_tar(struct span head) {
    struct span magic = span_after(head, TAR_MAGIC_AT);
    if (!span_take(&magic, "ustar"))
        return false;
    span_take(&magic, "  "); /* GNU's */
    return magic.size && !magic.data[0];
}

bool input_is_archive(struct input *input) {
    struct input *start = input_decode(input_preview(input), &(tracemill_error){0});
    struct span head = start ? input_peek(start, TAR_HEADER_BYTES) : span_of("");
    bool is_archive = is_zip(head) || is_tar(head);
    input_close(start);
    return is_archive;
}

struct input *input_open_archive(const char *path) {
    struct stat status;
    struct input *input = strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode)
                              ? input_open(path, &(tracemill_error){0})
                              : NULL;
    if (input && input_is_archive(input))
        return input;
    input_close(input);
    return NULL;
}

/* The message is in `scratch`. The path may be NULL. */
static void add_problem(struct extraction *job, enum archive_problem_kind kind, const char *path) {
    struct arena *texts = &job->result->texts;
    struct archive_problem problem = {kind, path ? arena_copy(texts, span_of(path)) : NULL,
                                      arena_copy(texts, span_trim(buffer_span(&job->scratch)))};
    if (problem.message)
        VECTOR_PUSH(&job->result->problems, problem);
    job->scratch.size = 0;
}

/* `place` is "in" or "after" the current member. */
static void report_status(struct extraction *job, int status, const char *place, const char *path) {
    const char *cause = job->lib.error_string(job->reader);
    job->has_ended = status == ARCHIVE_FATAL || status == ARCHIVE_EOF;
    bool is_cut = job->has_ended && job->wanted_more;
    buffer_printf(&job->scratch, "the archive %s", is_cut ? "ends early" : "cannot be read");
    if (job->member)
        buffer_printf(&job->scratch, " %s %s", place, job->member);
    if (cause && !is_cut)
        buffer_printf(&job->scratch, " (%.*s)", SPAN_FORMAT(span_trim(span_of(cause))));
    if (job->has_ended)
        buffer_add_text(&job->scratch, "; any later members are lost");
    add_problem(job, is_cut ? ARCHIVE_IS_CUT : ARCHIVE_IS_DAMAGED, path);
}

static bool check_limits(struct extraction *job, uint64_t more_bytes) {
    bool has_many = job->usage->members > MAX_ARCHIVE_MEMBERS;
    if (!has_many && saturating_add(job->usage->bytes, more_bytes) <= (uint64_t)MAX_ARCHIVE_GIB
                                                                          << 30)
        return true;
    return fail(job->error, TRACEMILL_LIMIT,
                "%s: over the limit of %s %s in an archive; unpack it, and give the folder",
                job->input->name, say_number(has_many ? MAX_ARCHIVE_MEMBERS : MAX_ARCHIVE_GIB).text,
                has_many ? "members" : "GiB");
}

enum member_place { MEMBER_INSIDE, MEMBER_HIDDEN, MEMBER_REFUSED };

/* As tar does, this takes an absolute name to start at the folder. */
static enum member_place place_member(const struct extraction *job, const char *name,
                                      struct buffer *path) {
    bool is_hidden = false;
    size_t depth = 0;
    buffer_set(path, span_of(job->result->folder->path));
    for (struct span rest = span_of(name), part; rest.size;) {
        if (!span_split(rest, "/", &part, &rest)) {
            part = rest;
            rest.size = 0;
        }
        if (!part.size || span_is(part, "."))
            continue;
        if (span_is(part, "..") || ++depth > MAX_MEMBER_DEPTH)
            return MEMBER_REFUSED;
        is_hidden |= is_hidden_name(part);
        buffer_printf(path, "/%.*s", SPAN_FORMAT(part));
    }
    return is_hidden ? MEMBER_HIDDEN : depth ? MEMBER_INSIDE : MEMBER_REFUSED;
}

/* Makes the member's folders, and removes an earlier member of its name, which it replaces. */
static void make_room(struct extraction *job) {
    char *path = job->path.data;
    for (char *slash = path + strlen(job->result->folder->path);
         (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        job->usage->members += !mkdir(path, S_IRWXU);
        *slash = '/';
    }
    unlink(path);
}

/* Describes errno. Trouble that comes of the member's name costs only that member. */
static bool report_not_created(struct extraction *job) {
    static const int of_name[] = {EEXIST, EILSEQ, EINVAL, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM};
    for (size_t i = 0; i < COUNT_OF(of_name); i++) {
        if (errno != of_name[i])
            continue;
        buffer_printf(&job->scratch, "the member %s cannot be unpacked (%s)", job->member,
                      strerror(of_name[i]));
        add_problem(job, ARCHIVE_IS_DAMAGED, NULL);
        return true;
    }
    return fail_temporary(job->error);
}

/* Blocks skip the holes of a sparse member, and the end comes with the offset of the last. */
static bool copy_data(struct extraction *job, int fd) {
    uint64_t end = 0;
    int status = ARCHIVE_OK;
    while (status == ARCHIVE_OK) {
        const void *data = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        status = job->lib.read_data_block(job->reader, &data, &size, &offset);
        if (status < ARCHIVE_WARN || offset < 0)
            break;
        end = MAX(end, (uint64_t)offset + size);
        if (!check_limits(job, end))
            return false;
        if (lseek(fd, offset, SEEK_SET) < 0 || !write_fully(fd, (struct span){data, size}))
            return fail_temporary(job->error);
    }
    job->usage->bytes += end;
    if (status != ARCHIVE_EOF)
        report_status(job, status, "in", job->path.data);
    return !ftruncate(fd, (off_t)end) || fail_temporary(job->error);
}

static bool extract_file(struct extraction *job) {
    int fd = open(job->path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return report_not_created(job);
    bool is_copied = copy_data(job, fd);
    return (!close(fd) || fail_temporary(job->error)) && is_copied;
}

static void leave_out(struct extraction *job) {
    if (!job->left_out++)
        job->first_left_out = job->member;
}

/* tar stores a file's second name so. Its first is in the folder, if it may be used at all. */
static bool extract_hard_link(struct extraction *job, const char *target_name) {
    struct buffer target = {0};
    bool is_done = true;
    if (place_member(job, target_name, &target) != MEMBER_INSIDE) {
        leave_out(job);
    } else if (!span_equal(buffer_span(&target), buffer_span(&job->path))) {
        make_room(job);
        is_done = !link(buffer_text(&target), job->path.data) || report_not_created(job);
    }
    buffer_free(&target);
    return is_done;
}

static bool extract_member(struct extraction *job, struct archive_entry *entry) {
    const char *name = job->lib.entry_pathname(entry);
    const char *target = job->lib.entry_hardlink(entry);
    mode_t type = job->lib.entry_filetype(entry);
    job->member = arena_copy(&job->result->texts, span_of(name ? name : "an unreadable name"));
    enum member_place place = place_member(job, name, &job->path);
    buffer_text(&job->path);
    job->usage->members += type != AE_IFDIR;
    if (!memory_check(job->error) || !check_limits(job, 0))
        return false;
    if (type == AE_IFDIR || place == MEMBER_HIDDEN)
        return true;
    if (place == MEMBER_REFUSED || (type != AE_IFREG && !target)) {
        leave_out(job);
        return true;
    }
    if (target)
        return extract_hard_link(job, target);
    make_room(job);
    return check_limits(job, (uint64_t)job->lib.entry_size(entry)) && extract_file(job);
}

/* After a damaged header, libarchive tries each later block of a tar file for the next one. */
static bool extract_members(struct extraction *job) {
    for (bool is_searching = false; !job->has_ended;) {
        struct archive_entry *entry = NULL;
        int status = job->lib.read_next_header(job->reader, &entry);
        if (status == ARCHIVE_EOF && (job->is_zip || !job->wanted_more))
            break;
        bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
        if (has_entry && !extract_member(job, entry))
            return false;
        if (!has_entry && !(is_searching && status == ARCHIVE_RETRY))
            report_status(job, status, "after", NULL);
        is_searching = !has_entry;
        if (!memory_check(job->error))
            return false;
        if (job->result->problems.count > MOST_PROBLEMS)
            return fail(job->error, TRACEMILL_LIMIT,
                        "%s: over the limit of %s unreadable members: %s", job->input->name,
                        say_number(MOST_PROBLEMS).text, job->result->problems.items->message);
    }
    return true;
}

static la_ssize_t feed(struct archive *reader, void *context, const void **bytes) {
    (void)reader;
    struct extraction *job = context;
    struct span piece = input_peek(job->input, STEP_BYTES);
    input_consume(job->input, piece.size);
    job->wanted_more |= !piece.size;
    *bytes = piece.data;
    return (la_ssize_t)piece.size;
}

static la_int64_t seek(struct archive *reader, void *context, la_int64_t offset, int whence) {
    (void)reader;
    struct extraction *job = context;
    uint64_t target = (uint64_t)offset + (whence == SEEK_END   ? job->input->file_size
                                          : whence == SEEK_CUR ? input_offset(job->input)
                                                               : 0);
    job->wanted_more = false;
    return input_seek(job->input, target) ? (la_int64_t)target : ARCHIVE_FATAL;
}

static bool extract_all(struct extraction *job) {
    if (!(job->reader = job->lib.read_new()))
        return fail_memory(job->error);
    (job->is_zip ? job->lib.read_support_format_zip
                 : job->lib.read_support_format_tar)(job->reader);
    if (job->is_zip)
        job->lib.read_set_seek_callback(job->reader, seek);
    /* libarchive gives names in the encoding of the thread's locale, and none that it lacks. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t outer = uselocale(utf8);
    if (job->lib.read_open(job->reader, job, NULL, feed, NULL) != ARCHIVE_OK)
        report_status(job, ARCHIVE_FATAL, "", NULL);
    bool is_done = extract_members(job);
    job->lib.read_free(job->reader);
    uselocale(outer);
    if (utf8)
        freelocale(utf8);
    return is_done && input_check(job->input, job->error);
}

/* Only the index at a zip file's end says which members are links, so it must be a plain file. */
static bool extract_from_copy(struct extraction *job) {
    struct input *original = job->input;
    struct spool copy = {0};
    bool is_done = spool_add_input(&copy, original, job->error);
    spool_flush(&copy);
    is_done = is_done && spool_check(&copy, job->error) && !lseek(copy.fd, 0, SEEK_SET);
    job->input = is_done
                     ? input_adopt(fcntl(copy.fd, F_DUPFD_CLOEXEC, 0), original->name, job->error)
                     : NULL;
    is_done = job->input && extract_all(job);
    input_close(job->input);
    spool_free(&copy);
    job->input = original;
    return is_done;
}

/* The checksum of compressed data comes after the end of the archive that it holds. */
static void check_compression(struct extraction *job) {
    if (job->input->inner)
        input_skip(job->input, INT64_MAX);
    bool is_cut = false;
    const char *damage = input_damage(job->input, &is_cut);
    if (!damage || (is_cut && job->has_ended))
        return;
    buffer_add_text(&job->scratch, damage);
    add_problem(job, is_cut ? ARCHIVE_IS_CUT : ARCHIVE_IS_DOUBTFUL, NULL);
}

static void report_left_out(struct extraction *job) {
    if (!job->left_out)
        return;
    buffer_printf(&job->scratch, "the member %s", job->first_left_out);
    if (job->left_out > 1)
        buffer_printf(&job->scratch, " and %s more", say_number(job->left_out - 1).text);
    buffer_printf(&job->scratch, " %s left out: only regular files inside an archive are read",
                  job->left_out > 1 ? "are" : "is");
    add_problem(job, ARCHIVE_LEFT_OUT, NULL);
}

bool archive_folder_unpack(struct archive_folder *archive, struct input *input,
                           struct archive_usage *usage, tracemill_error *error) {
    struct extraction job = {archive, usage, error, .input = input_decode(input, error)};
    if (!job.input)
        return false;
    job.is_zip = is_zip(input_peek(job.input, TAR_HEADER_BYTES));
    archive->folder = private_folder_new(job.input->name, error);
    bool is_done = archive->folder && libarchive_load(&job.lib, job.input->name, error) &&
                   (job.is_zip && !job.input->file_size ? extract_from_copy : extract_all)(&job);
    if (is_done) {
        check_compression(&job);
        report_left_out(&job);
    }
    input_close(job.input);
    buffer_free(&job.path);
    buffer_free(&job.scratch);
    return is_done && memory_check(error);
}

void archive_folder_free(struct archive_folder *archive) {
    private_folder_free(archive->folder);
    VECTOR_FREE(&archive->problems);
    arena_free(&archive->texts);
    archive->folder = NULL;
}
