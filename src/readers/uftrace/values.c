#include "readers/uftrace/values.h"

#include <inttypes.h>

#include "base/text.h"

enum { VALUE_ALIGNMENT = 4, LENGTH_BYTES = 2 };

struct span value_take(struct cursor *cursor, const struct machine *machine,
                       const struct value_spec *spec) {
    size_t header = spec->format == FORMAT_STRING ? LENGTH_BYTES : 0;
    uint64_t size = header ? machine_take(machine, cursor, header) : spec->size;
    struct span bytes = cursor_bytes(cursor, size);
    cursor_bytes(cursor, -(header + size) % VALUE_ALIGNMENT);
    return bytes;
}

/* All its digits, which for a long double are more than a word has. */
static void add_number(struct buffer *out, const struct machine *machine, struct span bytes) {
    buffer_add_text(out, "0x");
    for (size_t i = 0; i < bytes.size; i++) {
        size_t at = machine->is_big_endian ? i : bytes.size - 1 - i;
        text_add_hex(out, span_first(span_after(bytes, at), 1));
    }
}

static void add_struct(struct buffer *out, struct span bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_add_text(out, i ? " " : "");
        text_add_hex(out, span_first(span_after(bytes, i), 1));
    }
}

static bool add_pointer(struct buffer *out, const struct value_context *context, uint64_t address) {
    struct location target;
    if (!uftrace_locate(context->recording, context->state, address, &target))
        return false;
    if (target.symbol) {
        struct span name = specs_short_name(&context->recording->rules, target.symbol);
        buffer_printf(out, "%" PRIx64 " (&%.*s)", address, SPAN_FORMAT(name));
    } else if (address) {
        buffer_add_address(out, address);
    } else {
        buffer_add_text(out, context->side == SIDE_RESULT ? "(nil)" : "0");
    }
    return true;
}

static void add_enum(struct buffer *out, const struct value_context *context, struct span name,
                     int64_t value) {
    const struct enum_type *type = enums_find(&context->module->enums, name);
    enum_add_value(out, type ? type : enums_find(&context->recording->rules.known_enums, name),
                   value);
    buffer_printf(out, " (%" PRId64 ")", value);
}

bool value_add_text(struct buffer *out, const struct value_context *context,
                    const struct value_spec *spec, struct span bytes) {
    const struct machine *machine = &context->recording->info.machine;
    struct cursor cursor = cursor_over(bytes);
    if (spec->format == FORMAT_POINTER)
        return add_pointer(out, context, machine_take(machine, &cursor, MIN(bytes.size, 8)));
    if (spec->format == FORMAT_STRING) /* early versions write a null pointer as four such bytes */
        buffer_add_span(out, span_is(bytes, "\xff\xff\xff\xff") ? span_of("NULL") : bytes);
    else if (spec->format == FORMAT_STRUCT)
        add_struct(out, bytes);
    else if (spec->format == FORMAT_ENUM && context->side == SIDE_ARGUMENTS)
        add_enum(out, context, spec->enum_name,
                 (int64_t)machine_take(machine, &cursor, bytes.size));
    else
        add_number(out, machine, bytes);
    return true;
}
