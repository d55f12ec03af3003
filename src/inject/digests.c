#include "inject/digests.h"

#include "io/input.h"
#include "live/launch.h"

static void add_text(uint64_t *hash, const char *text) {
    *hash = XXH64(text ? text : "", text ? strlen(text) + 1 : 0, *hash);
}

static void add_file(uint64_t *hash, const char *path) {
    tracemill_error ignored;
    struct input *input = input_open(path, &ignored);
    for (struct span piece; input && (piece = input_peek(input, MIB)).size;) {
        *hash = XXH64(piece.data, piece.size, *hash);
        input_consume(input, piece.size);
    }
    input_close(input);
}

uint32_t digest_of_command(const struct live_program *program, uint64_t seed) {
    struct buffer path = {0};
    uint64_t hash = seed;
    for (const char *const *word = program->command; word && *word; word++)
        add_text(&hash, *word);
    add_text(&hash, program->remote);
    if (program->command && launch_find(program->command[0], &path))
        add_file(&hash, buffer_text(&path));
    else if (program->exe)
        add_file(&hash, program->exe);
    buffer_free(&path);
    return (uint32_t)hash;
}

uint32_t digest_of_options(const struct inject_plan *plan) {
    const struct live_program *program = &plan->program;
    const struct exact_fault *fault = &program->fault;
    const uint64_t numbers[] = {plan->site,      plan->model, plan->timeout_ns, plan->is_confined,
                                program->engine, fault->call, fault->bit};
    const char *const texts[] = {plan->function, plan->variable,  plan->check,
                                 program->until, fault->function, fault->register_name};
    uint64_t hash = XXH64(numbers, sizeof numbers, plan->seed);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(&hash, texts[i]);
    for (size_t i = 0; i < program->gdb_commands.count; i++)
        add_text(&hash, program->gdb_commands.items[i]);
    return (uint32_t)hash;
}

uint32_t digest_of_golden(const struct inject_plan *plan, const struct golden *golden) {
    uint64_t hash = plan->seed ^ (plan->check ? 0 : golden->behaviour.outputs[OUTPUT].hash.low64);
    add_text(&hash, golden->behaviour.ending);
    return (uint32_t)hash;
}
