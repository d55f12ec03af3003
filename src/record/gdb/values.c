#include "record/gdb/values.h"

#include <inttypes.h>

/* Floating-point results are left out where options of the compiler decide their place. */
static const struct {
    const char *name;
    struct convention convention;
} architectures[] = {
    {"i386:x86-64", {"rax", "$rax", "$xmm0.v4_float[0]", "$xmm0.v2_double[0]"}},
    {"i386", {"eax", "((long long)$edx << 32 | (unsigned)$eax)", "(float)$st0", "(double)$st0"}},
    {"aarch64", {"x0", "$x0", "$s0.f", "$d0.f"}},
    {"arm", {"r0", "((long long)$r1 << 32 | (unsigned)$r0)", NULL, NULL}},
    {"riscv:rv32", {"a0", "((long long)$a1 << 32 | (unsigned)$a0)", NULL, NULL}},
    {"riscv", {"a0", "$a0", NULL, NULL}},
};

/* 'The target architecture is set to "auto" (currently "armv7").' */
struct convention convention_of(struct target *target) {
    struct span text = target_console(target, 0, "show architecture");
    if (span_split_last(text, "\"", &text, NULL) && span_split_last(text, "\"", NULL, &text))
        for (size_t i = 0; i < COUNT_OF(architectures); i++)
            if (span_starts(text, architectures[i].name))
                return architectures[i].convention;
    return (struct convention){0};
}

text_list read_arguments(struct target *target, uint64_t thread, const struct frame *frame) {
    if (!frame || !frame->file)
        return NULL;
    struct tables *tables = &target->writer->tables;
    gdb_send(&target->gdb, "-stack-list-arguments --thread %" PRIu64 " --simple-values 0 0",
             thread);
    const struct mi_value *frames = mi_find(target_answer(target, target->gdb.sent), "stack-args");
    const struct mi_value *arguments = mi_find(mi_next(frames, NULL), "args");
    VECTOR(const char *) values = {0};
    for (const struct mi_value *argument = NULL; (argument = mi_next(arguments, argument));) {
        if (span_ends(mi_text(argument, "name"), "@entry"))
            continue;
        struct span value = mi_text(argument, "value");
        VECTOR_PUSH(&values, tables_value(tables, value.size ? value : span_of("...")));
    }
    text_list list = arguments ? tables_list(tables, values.items, values.count) : NULL;
    VECTOR_FREE(&values);
    return list;
}

/* From "type = unsigned long (int, char *)", with typedefs undone. Empty if it is no such type. */
static struct span result_type(struct target *target, uint64_t thread) {
    struct span name = target_console(target, thread, "info symbol $pc");
    if (!span_split(name, " in section ", &name, NULL))
        return span_of("");
    span_split_last(name, " + ", &name, NULL);
    if (!is_plain(name, "_:<>(),*&~ "))
        return span_of("");
    buffer_set(&target->scratch, name);
    struct span type = target_console(target, thread, "ptype '%s'", buffer_text(&target->scratch));
    if (!span_take(&type, "type = "))
        return span_of("");
    if (span_starts(type, "enum "))
        return span_of(span_contains(type, "} *")   ? "void *"
                       : span_contains(type, " : ") ? ""
                                                    : "int");
    if (span_split_last(type, "\n}", NULL, &type))
        return span_of(span_starts(type, " *") || span_starts(type, " &") ? "void *" : "");
    span_split(type, "(", &type, NULL);
    return span_trim(type);
}

static bool is_integer_type(struct span type) {
    static const char *const words[] = {"char",   "short",    "int",  "long",  "const",
                                        "signed", "unsigned", "bool", "_Bool", NULL};
    bool is_integer = type.size;
    while (type.size)
        is_integer &= span_is_any(span_take_word(&type), words);
    return is_integer;
}

bool find_result(struct target *target, uint64_t thread, const struct convention *convention,
                 struct buffer *expression) {
    struct span type = convention->integer ? result_type(target, thread) : span_of("");
    expression->size = 0;
    if (span_is(type, "char *") || span_is(type, "const char *"))
        buffer_printf(expression, "(char *)$%s", convention->integer);
    else if (span_ends(type, "*") || span_ends(type, "&"))
        buffer_printf(expression, "(void *)$%s", convention->integer);
    else if (span_is(type, "float") || span_is(type, "double"))
        buffer_add_text(expression,
                        span_is(type, "float") ? convention->single : convention->twofold);
    else if (span_is(type, "bool") || span_is(type, "_Bool"))
        buffer_printf(expression, "$%s & 1", convention->integer);
    else if (is_integer_type(type) && span_contains(type, "long long"))
        buffer_printf(expression, "(%.*s)%s", SPAN_FORMAT(type), convention->wide_integer);
    else if (is_integer_type(type))
        buffer_printf(expression, "(%.*s)$%s", SPAN_FORMAT(type), convention->integer);
    return expression->size;
}
