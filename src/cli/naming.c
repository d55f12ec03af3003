#include "cli/naming.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/ranking.h"

enum { MODULES_TO_TELL = 10 };

/* A path may hold an '@' of its own, so one that exists as it stands is taken so. */
static bool add_symbols(struct session *session, const char *argument) {
    struct span path = span_of(argument);
    struct span place;
    struct placement placement = AS_LINKED;
    if (access(argument, F_OK) && span_split_last(path, "@", &path, &place) &&
        !span_contains(place, "/"))
        placement.of = span_take(&place, "base=") ? PLACE_IMAGE : PLACE_CODE;
    if (placement.of != PLACE_AS_LINKED && !span_to_address(place, &placement.address))
        return fail(&session->error, TRACEMILL_USAGE,
                    "%s: expected an address after '@', as in @0x8000 or @base=0x8040000",
                    argument);
    buffer_set(&session->notes, placement.of ? path : span_of(argument));
    const char *file = buffer_text(&session->notes);
    const char *output = session->options.output;
    if (output && output_is_input(output, file))
        return fail(&session->error, TRACEMILL_USAGE, "%s: is also an input; choose another output",
                    output);
    return (placement.of == PLACE_IMAGE ? tracemill_symbols_add_image : tracemill_symbols_add)(
        session->symbols, file, placement.of ? placement.address : UNKNOWN, &session->error);
}

/* An archive counts as one. */
static bool is_folder(const char *path) {
    struct stat status;
    struct input *archive = input_open_archive(path);
    bool is_archive = archive;
    input_close(archive);
    return is_archive || (!stat(path, &status) && S_ISDIR(status.st_mode));
}

/* Folders go first, since a stripped file needs its debug file as soon as it is read. */
bool load_symbols(struct session *session) {
    const word_list *paths = &session->options.symbols;
    if (!paths->count && !session->options.debuginfod)
        return true;
    if (!(session->symbols = tracemill_symbols_new(&session->error)))
        return false;
    tracemill_symbols_on_warning(session->symbols, say_warning, NULL);
    bool loaded = !session->options.debuginfod ||
                  tracemill_symbols_use_debuginfod(session->symbols, &session->error);
    for (int wants_folders = 1; wants_folders >= 0; wants_folders--)
        for (size_t i = 0; loaded && i < paths->count; i++)
            if (is_folder(paths->items[i]) == wants_folders)
                loaded = add_symbols(session, paths->items[i]);
    return loaded;
}

static int most_samples_first(const void *left, const void *right) {
    const struct unnamed_tally *a = RANKED(struct unnamed_tally, left);
    const struct unnamed_tally *b = RANKED(struct unnamed_tally, right);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(pool_id(a), pool_id(b));
}

static void say_module(const struct unnamed_tally *tally, bool has_rom) {
    const struct module *module = tally->module;
    struct phrase samples = say_count(tally->samples, "sample");
    if (!module || !module->name)
        say("  %s in no known module; %s", samples.text,
            has_rom ? "a ROM .symbol file or PATH@ADDRESS may place them"
                    : "the trace does not say what was there, but PATH@ADDRESS can");
    else if (tally->has_symbols)
        say("  %s in %s, outside the functions that its symbols list", samples.text, module->name);
    else if (module->build_id)
        say("  %s in %s, which has no symbols; it needs those of the build %s", samples.text,
            module->name, module->build_id);
    else if (has_rom)
        say("  %s in %s, which has no symbols; looked for %s.map", samples.text, module->name,
            module->name);
    else
        say("  %s in %s, which has no symbols, or no known load address", samples.text,
            module->name);
}

void say_how_naming_went(const struct namer *namer, bool has_rom) {
    if (!namer->samples)
        return;
    say("%s of samples have names (%s of %s)", say_share(namer->named, namer->samples).text,
        say_number(namer->named).text, say_number(namer->samples).text);
    struct ranking modules = rank_entries(&namer->tallies, most_samples_first);
    for (size_t i = 0; i < MIN(modules.count, MODULES_TO_TELL); i++)
        say_module(modules.items[i], has_rom);
    if (modules.count > MODULES_TO_TELL)
        say("  and %s; `tracemill info` lists them all",
            say_count(modules.count - MODULES_TO_TELL, "more module").text);
    if (namer->doubtful)
        say("  %s left unnamed, since a loss before them may have made their addresses wrong",
            say_count(namer->doubtful, "sample").text);
    VECTOR_FREE(&modules);
}
