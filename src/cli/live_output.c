/* Keeps the output of `record` and `inject` from replacing a file of the program's. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/live.h"
#include "inject/files.h"
#include "live/launch.h"
#include "symbols/debug_file.h"

#define QUOTES "'\"`"
#define WORD_ENDS " \t\n=,:;&|<>()" QUOTES

/* A wrapper such as env hides which program it is, so no ELF file is ever overwritten. */
static bool output_is_program(const struct options *options) {
    struct buffer path = {0};
    struct build_id id;
    bool is_program =
        (strcmp(options->output, "-") != 0 && build_id_of_file(options->output, &id)) ||
        (options->exe && output_is_input(options->output, options->exe)) ||
        (options->operands.count && launch_find(options->operands.items[0], &path) &&
         output_is_input(options->output, buffer_text(&path))) ||
        (options->operands.count && output_is_input(options->output, options->operands.items[0]));
    buffer_free(&path);
    return is_program;
}

static bool stat_folder(struct span path, struct stat *status) {
    struct buffer folder = {0};
    buffer_printf(&folder, "%.*s.", (int)(path.size - span_base_name(path).size), path.data);
    bool is_there = !stat(buffer_text(&folder), status);
    buffer_free(&folder);
    return is_there;
}

/* The file need not exist yet: the program may be about to write it. */
static bool is_output(struct span name, const char *output) {
    struct buffer path = {0};
    struct stat folders[2];
    if (!name.size || name.size >= PATH_MAX || span_is(name, "-"))
        return false;
    buffer_set(&path, name);
    bool is_same =
        output_is_input(output, buffer_text(&path)) ||
        (span_equal(span_base_name(name), span_base_name(span_of(output))) &&
         stat(output, &folders[0]) && stat_folder(name, &folders[0]) &&
         stat_folder(span_of(output), &folders[1]) && folders[0].st_dev == folders[1].st_dev &&
         folders[0].st_ino == folders[1].st_ino);
    buffer_free(&path);
    return is_same;
}

/* A name that starts here ends with its word, its quotes or the argument. */
static bool starts_with_output(const char *text, const char *output) {
    size_t sizes[] = {strcspn(text, WORD_ENDS), strcspn(text, " \t\n;&|<>()" QUOTES),
                      strcspn(text, QUOTES), strlen(text)};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if ((!i || sizes[i] != sizes[i - 1]) && is_output((struct span){text, sizes[i]}, output))
            return true;
    return false;
}

/* As in FILE, --in=FILE, -iFILE, -ciFILE, @FILE and `sh -c 'sort <FILE'`. */
static bool argument_names(const char *argument, const char *output) {
    bool is_in_letters = false; /* of a short option */
    for (const char *at = argument; at && *at; at++) {
        bool starts_word = at == argument || strchr(WORD_ENDS "@", at[-1]);
        if ((starts_word || (is_in_letters && at[-1] != '-')) && starts_with_output(at, output))
            return true;
        is_in_letters =
            starts_word ? *at == '-' : is_in_letters && (is_letter(*at) || is_digit(*at));
    }
    return false;
}

static bool output_is_inherited(const char *output) {
    fd_list inherited = {0};
    bool is_inherited = false;
    struct stat link;
    launch_list_inherited(&inherited);
    VECTOR_EACH (fd, &inherited)
        is_inherited |= *fd > STDERR_FILENO && output_is_input(output, path_of_fd(*fd).text);
    VECTOR_FREE(&inherited);
    return is_inherited && !lstat(output, &link) && !S_ISLNK(link.st_mode); /* unlike /dev/fd/3 */
}

const char *problem_with_output(const struct options *options) {
    const char *output = options->output;
    if (output_is_program(options))
        return "the output is the program itself, or another; choose a new name";
    if (options->operands.count && output_is_input(output, "-"))
        return "the output is the command's standard input; choose a new name";
    if (options->operands.count && output_is_inherited(output))
        return "the output is a file that the command has open; choose a new name";
    bool is_named =
        argument_names(options->check, output) ||
        (span_starts(span_of(options->remote), "|") && argument_names(options->remote, output));
    VECTOR_EACH (command, &options->gdb_commands)
        is_named = is_named || argument_names(*command, output);
    VECTOR_EACH (argument, &options->operands)
        is_named = is_named || argument_names(*argument, output);
    return is_named ? "the output is a file that the command names; choose a new name" : NULL;
}
