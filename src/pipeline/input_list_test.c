/* Folders that a format owns, with a format that tells what its reader was given. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "testing/support.h"

static bool recognise(struct span head) {
    return span_starts(head, "Key!");
}

static bool read_folder(struct reader *reader) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/key.0", reader->folder);
    struct input *other = input_open(buffer_text(&path), reader->error);
    assert_non_null(other);
    reader_report(reader, at_offset(FINDING_CORRUPT, 0), "%s holds %.*s", other->name,
                  SPAN_FORMAT(input_peek(other, KIB)));
    input_close(other);
    buffer_free(&path);
    return reader->done = true;
}

static const struct reader_format keyed_reader = {.name = "keyed",
                                                  .state_size = 1,
                                                  .recognise = recognise,
                                                  .key_file = "key",
                                                  .key_companion = "key.0",
                                                  .read = read_folder};

/* A folder that messages call "top". An entry with no text is a folder in it. */
static struct private_folder *make_tree(void) {
    static const char *const files[][2] = {
        {"alone", NULL},          {"alone/key", "Key!"},      {"foreign", NULL},
        {"foreign/key", "a;b 1"}, {"foreign/key.0", "a;b 2"}, {"run", NULL},
        {"run/key", "Key!"},      {"run/key.0", "events"},    {"run/more", NULL},
        {"run/more/a", "a;b 3"},
    };
    struct private_folder *top = private_folder_new("top", &(tracemill_error){0});
    int folder = open(top->path, O_RDONLY);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        int fd = files[i][1] ? openat(folder, files[i][0], O_WRONLY | O_CREAT, S_IRWXU) : -1;
        assert_true(files[i][1] ? write_fully(fd, span_of(files[i][1])) && !close(fd)
                                : !mkdirat(folder, files[i][0], S_IRWXU));
    }
    close(folder);
    return top;
}

/* Gives "NAME=RELATIVE_NAME " for each input, and the message of the last one. */
static void check_listing(const char *below, const char *expected) {
    struct private_folder *top = make_tree();
    struct buffer text = {0};
    struct file_list files = {.formats = (const struct reader_format *[]){&keyed_reader, NULL}};
    struct input_list list = {0};
    tracemill_error error = {0};
    buffer_printf(&text, "%s%s", top->path, below);
    assert_true(file_list_add(&files, buffer_text(&text), NULL, &error));
    assert_true(input_list_make(&list, &files, NULL, &error));

    buffer_set(&text, span_of(top->path));
    buffer_add_text(&text, "/run/key.0");
    assert_false(file_list_allows_output(&files, buffer_text(&text), &error));

    text.size = 0;
    VECTOR_EACH (input, &list.inputs)
        buffer_printf(&text, "%s=%s ", input->name, input->relative_name);
    struct trace *trace =
        trace_open_inputs(VECTOR_LAST(&list.inputs), 1, &(struct trace_options){0}, &error);
    buffer_add_span(&text, trace_read(trace, &error)->findings.items->message);
    assert_string_equal(buffer_text(&text), expected);

    trace_close(trace);
    input_list_free(&list);
    file_list_free(&files);
    buffer_set(&text, span_of(top->path));
    private_folder_free(top);
    assert_int_equal(access(buffer_text(&text), F_OK), -1);
    buffer_free(&text);
}

TEST(an_owned_folder_is_one_input_when_it_is_named) {
    check_listing("/run", "top/run=run top/run/key.0 holds events");
    check_listing("/run/", "top/run=run top/run/key.0 holds events");
}

TEST(a_folder_is_owned_only_with_a_key_that_is_recognised_and_its_companion) {
    check_listing("", "top/alone/key=alone/key top/foreign/key=foreign/key "
                      "top/foreign/key.0=foreign/key.0 top/run=run top/run/key.0 holds events");
}

RUN_TESTS(cmocka_unit_test(an_owned_folder_is_one_input_when_it_is_named),
          cmocka_unit_test(a_folder_is_owned_only_with_a_key_that_is_recognised_and_its_companion))
