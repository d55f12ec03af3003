/* Whether the file that the user gave is the program that a remote target runs. */
#include "live/gdb/connect.h"

/* Memory that cannot be read, as where a different program has none, is no match either. */
static bool has_same_code(struct target *target) {
    struct span verdict = target_console(target, 0, "compare-sections .text");
    return verdict.size && !span_contains(verdict, "MIS-MATCHED");
}

bool check_exe(struct target *target) {
    const struct live_program *program = target->program;
    const struct known_code *code = modules_program(target);
    struct build_id id = {{0}};
    build_id_of_file(program->exe, &id);
    bool has_ids = code && id.text[0] && code->build_id.text[0];
    if (!code || (has_ids ? !strcmp(id.text, code->build_id.text) : has_same_code(target)))
        return true;
    if (has_ids && program->has_breakpoints && !program->symbols)
        return fail(target->error, TRACEMILL_IO,
                    "%s is not what the target runs, so its breakpoints would be in the wrong "
                    "places; give the build %s",
                    program->exe, code->build_id.text);
    target->runs_other_build = true;
    bool keeps_names = program->has_breakpoints && !program->symbols;
    target_warn(target, "%s is not what the target runs: its %s; %s", program->exe,
                has_ids ? "build ID differs" : "code differs from the target's memory",
                keeps_names ? "the calls may be those of other functions"
                            : "its names are not used, so give the right file with --symbols");
    if (!keeps_names)
        target_console(target, 0, "symbol-file");
    return true;
}
