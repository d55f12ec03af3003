#include "cli/naming.h"

#include "analysis/functions.h"
#include "cli/session.h"

enum { MODULES_TO_TELL = 10 };

static int most_samples_first(const void *left, const void *right) {
    const struct unnamed_tally *a = RANKED(struct unnamed_tally, left);
    const struct unnamed_tally *b = RANKED(struct unnamed_tally, right);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(pool_id(a), pool_id(b));
}

static void say_module(const struct unnamed_tally *tally) {
    struct phrase samples = say_count(tally->samples, "sample");
    if (!tally->module)
        say("  %s in no known module; a ROM .symbol file or PATH@ADDRESS may place them",
            samples.text);
    else if (tally->has_symbols)
        say("  %s in %s, outside the functions that its symbols list", samples.text, tally->module);
    else
        say("  %s in %s, which has no symbols; looked for %s.map", samples.text, tally->module,
            tally->module);
}

void say_how_naming_went(const struct namer *namer) {
    if (!namer->samples)
        return;
    say("%s of samples have names (%s of %s)", say_share(namer->named, namer->samples).text,
        say_number(namer->named).text, say_number(namer->samples).text);
    struct ranking modules = rank_entries(&namer->tallies, most_samples_first);
    for (size_t i = 0; i < MIN(modules.count, MODULES_TO_TELL); i++)
        say_module(modules.items[i]);
    if (modules.count > MODULES_TO_TELL)
        say("  and %s; `tracemill info` lists them all",
            say_count(modules.count - MODULES_TO_TELL, "more module").text);
    if (namer->doubtful)
        say("  %s left unnamed, since a loss before them may have made their addresses wrong",
            say_count(namer->doubtful, "sample").text);
    VECTOR_FREE(&modules);
}
