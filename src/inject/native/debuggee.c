/* A run on this machine, under ptrace. */
#include <stdio.h>

#include "functions/pattern.h"
#include "inject/native/instruction.h"
#include "inject/native/native.h"
#include "inject/native/registers.h"

static struct control *control_of(struct debuggee *debuggee) {
    return &((struct native_debuggee *)debuggee)->control;
}

struct map_view native_view(struct native_debuggee *native) {
    const struct tracee *held = native->control.tracer.stop.tracee;
    return code_map_view(&native->store, &held->process->map, held->tid, 0);
}

/* The process that an image was first met in may be of an earlier run. */
static void use_present_root(struct native_debuggee *native, const struct code *code) {
    if (code && code->image)
        code->image->first_user = held_thread(&native->control)->tracee.tid;
}

struct location native_locate(struct native_debuggee *native, const struct code *code,
                              uint64_t address) {
    struct unwound_frame frame = {address, code ? &code->unwind : NULL, UNWOUND_INTERRUPTED};
    struct symbol_library *library = native->symbolizer.library;
    use_present_root(native, code);
    if (library)
        library_enter(library, &native->warnings);
    struct location location = live_symbolizer_locate(&native->symbolizer, &frame);
    if (library)
        library_leave(library);
    return location;
}

static bool start(struct debuggee *debuggee) {
    struct native_debuggee *native = (struct native_debuggee *)debuggee;
    native->symbolizer.library = debuggee->plan->program.symbols;
    return control_start(&native->control, debuggee);
}

static bool run_for(struct debuggee *debuggee, uint64_t ns) {
    return control_run_for(control_of(debuggee), ns);
}

static bool step(struct debuggee *debuggee) {
    return control_step(control_of(debuggee));
}

static bool step_for_results(struct debuggee *debuggee, struct candidates *written) {
    instruction_list_written(&control_of(debuggee)->tracer.stop, written);
    return step(debuggee);
}

static void run_to_end(struct debuggee *debuggee) {
    struct control *control = control_of(debuggee);
    while (control_run(control, UNKNOWN))
        if (control->halt == HALT_BREAKPOINT)
            thread_disarm(held_thread(control));
}

static void locate(struct debuggee *debuggee, struct spot *spot) {
    struct native_debuggee *native = (struct native_debuggee *)debuggee;
    const struct ptrace_stop *held = &native->control.tracer.stop;
    struct map_view view = native_view(native);
    const struct code *code = code_at(&view, held->state.rip, true);
    struct location location = native_locate(native, code, held->state.rip);
    *spot = (struct spot){held_thread(&native->control)->ordinal, .address = held->state.rip};
    if (location.function)
        snprintf(spot->function, sizeof spot->function, "%.*s",
                 SPAN_FORMAT(pool_span(
                     tables_function(&native->tables, span_of(location.function->name)))));
    else if (code && code->path)
        snprintf(spot->function, sizeof spot->function, code->path[0] == '[' ? "%.*s" : "[%.*s]",
                 SPAN_FORMAT(span_base_name(span_of(code->path))));
    instruction_describe(held, spot->instruction, sizeof spot->instruction);
}

static bool is_within(struct debuggee *debuggee, const char *function) {
    struct native_debuggee *native = (struct native_debuggee *)debuggee;
    const struct ptrace_stop *held = &native->control.tracer.stop;
    struct map_view view = native_view(native);
    stack_memory_live(&native->memory, held->tracee->tid);
    struct registers registers = registers_of(&held->state);
    stack_memory_unwind(&native->memory, &view, &registers, DEEPEST_STACK, &native->frames);
    struct function_pattern pattern;
    function_pattern_open(&pattern, function);
    bool is_found = false;
    for (size_t i = 0; i < native->frames.count && !is_found; i++) {
        const struct unwound_frame *frame = &native->frames.items[i];
        use_present_root(native, code_of(frame->code));
        for (const struct stack *at = live_symbolizer_frames(&native->symbolizer, frame); at;
             at = at->caller)
            is_found |= function_pattern_matches_name(&pattern, pool_span(at->frame->function));
    }
    function_pattern_free(&pattern);
    return is_found;
}

static void list_general(struct debuggee *debuggee, struct candidates *general) {
    (void)debuggee;
    registers_list_general(general);
}

static void list_addressing(struct debuggee *debuggee, struct candidates *addressing) {
    instruction_list_addressing(&control_of(debuggee)->tracer.stop, addressing);
}

static struct register_value read_register(struct debuggee *debuggee, const char *name) {
    return held_read(&control_of(debuggee)->tracer.stop, name);
}

static void write_register(struct debuggee *debuggee, const char *name,
                           const struct register_value *value) {
    held_write(&control_of(debuggee)->tracer.stop, name, value);
}

static void end(struct debuggee *debuggee) {
    control_end(control_of(debuggee));
}

static const struct debuggee_ops ops = {
    .finest_ns = 50000,
    .most_stops = 20000,
    .start = start,
    .run_for = run_for,
    .step = step,
    .step_for_results = step_for_results,
    .run_to_call = native_run_to_call,
    .run_to_end = run_to_end,
    .locate = locate,
    .is_within = is_within,
    .list_general = list_general,
    .list_addressing = list_addressing,
    .read = read_register,
    .write = write_register,
    .end = end,
};

struct debuggee *native_debuggee_open(tracemill_error *error) {
    static struct native_debuggee native = {
        .debuggee.ops = &ops,
        .symbolizer = {&native.tables, .warnings = &native.warnings},
    };
    return decoder_open(error) ? &native.debuggee : NULL;
}
