/* Whether the file that the user gave is the program that a remote target runs. */
#include "record/gdb/connect.h"

static const struct known_code *program_code(const struct target *target) {
    VECTOR_EACH (known, &target->modules.known) {
        if (span_is(span_base_name(span_of(known->name)), target->session.process))
            return known;
    }
    return NULL;
}

/* Memory that cannot be read, as where a different program has none, is no match either. */
static bool has_same_code(struct target *target) {
    struct span verdict = target_console(target, 0, "compare-sections .text");
    return verdict.size && !span_contains(verdict, "MIS-MATCHED");
}

bool check_exe(struct target *target) {
    const struct record_plan *plan = target->plan;
    const struct known_code *program = program_code(target);
    struct build_id id = {{0}};
    build_id_of_file(plan->exe, &id);
    bool has_ids = program && id.text[0] && program->build_id.text[0];
    if (!program || (has_ids ? !strcmp(id.text, program->build_id.text) : has_same_code(target)))
        return true;
    if (has_ids && plan->functions.count && !plan->symbols)
        return fail(target->recording->error, TRACEMILL_IO,
                    "%s is not what the target runs, so its breakpoints would be in the wrong "
                    "places; give the build %s",
                    plan->exe, program->build_id.text);
    bool keeps_names = plan->functions.count && !plan->symbols;
    recording_warn(target->recording, "%s is not what the target runs: its %s; %s", plan->exe,
                   has_ids ? "build ID differs" : "code differs from the target's memory",
                   keeps_names ? "the calls may be those of other functions"
                               : "its names are not used, so give the right file with --symbols");
    if (!keeps_names)
        target_console(target, 0, "symbol-file");
    return true;
}
