/* What GDB says of the held thread and its memory. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "functions/pattern.h"
#include "inject/gdb/debuggee.h"
#include "readers/gdb/steps.h"
#include "symbols/stack_namer.h"

#define CORTEX_M_CPUID UINT64_C(0xe000ed00)

static bool has_thumb_2(struct debuggee *debuggee) {
    enum { ARCHITECTURE_SHIFT = 16, MAINLINE = 0xf };
    uint32_t id = 0;
    gdb_read_memory(debuggee, CORTEX_M_CPUID, &id, sizeof id);
    return (le32toh(id) >> ARCHITECTURE_SHIFT & MAINLINE) == MAINLINE;
}

void gdb_describe_machine(struct gdb_debuggee *self) {
    struct debuggee *debuggee = &self->debuggee;
    struct target *target = self->target;
    uint64_t size = sizeof(uint32_t);
    span_to_decimal(target_evaluate(target, self->thread, 0, "sizeof($sp)"), &size);
    debuggee->word_bytes = (size_t)MIN(MAX(size, 1), sizeof(uint64_t));
    debuggee->is_big_endian = span_contains(target_console(target, 0, "show endian"), "big endian");
    if (!target->program->remote) {
        debuggee->instructions =
            NATIVE_IS_BUILT && size == sizeof(uint64_t) ? X86_64_INSTRUCTIONS : OTHER_INSTRUCTIONS;
        return;
    }
    debuggee->remote_stack_start = debuggee_get(debuggee, "sp");
    if (target_cortex_m_status(target, self->thread, &size) && has_thumb_2(debuggee))
        debuggee->instructions = THUMB_2_INSTRUCTIONS;
}

pid_t gdb_tid(struct debuggee *debuggee) {
    struct target *target = gdb_debuggee_of(debuggee)->target;
    if (target->program->remote)
        return 0;
    const struct mi_thread *known =
        mi_session_thread(&target->session, gdb_debuggee_of(debuggee)->thread);
    return (pid_t)(known && known->lwp ? known->lwp : target->session.pid);
}

uint64_t gdb_address(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    uint64_t address = self->target->stop.address;
    if (!address || self->thread != self->target->stop.thread)
        target_register(self->target, self->thread, 0, "pc", &address);
    return address;
}

void gdb_locate(struct debuggee *debuggee, struct position *position) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct span line = target_console(self->target, self->thread, "x/i $pc");
    struct frame_text place = {0};
    struct span text = {0};
    span_split(line, "\n", &line, NULL);
    step_parse(line, &place, &text);
    self->instruction.size = 0;
    for (struct span word; (word = span_take_word(&text)).size;)
        buffer_printf(&self->instruction, "%.*s%s", SPAN_FORMAT(word), text.size ? " " : "");
    *position = (struct position){self->thread, .address = place.address};
    snprintf(position->function, sizeof position->function, "%.*s", SPAN_FORMAT(place.function));
    snprintf(position->instruction, sizeof position->instruction, "%s",
             buffer_text(&self->instruction));
}

/* GDB does not know which of a module's functions of one name a frame is in. */
static bool own_names_match(struct gdb_debuggee *self, struct function_pattern *pattern,
                            const struct frame *frame, bool is_caller) {
    struct tables *tables = &self->target->writer->tables;
    struct warnings ignored = {0};
    uint64_t address = frame->address - is_caller;
    bool matches = false;
    VECTOR_EACH (module, &self->modules) {
        if (!module->table || !module_has(module, address))
            continue;
        struct location location = {frame->mapping, module->table,
                                    table_find(module->table, address - module->bias),
                                    address - module->bias, NULL};
        for (const struct stack *at =
                 name_at(tables, (struct frame){.mapping = frame->mapping}, location, &ignored);
             at; at = at->caller)
            matches |= function_pattern_matches(pattern, tables, at->frame);
    }
    warnings_free(&ignored);
    return matches;
}

bool gdb_is_within(struct debuggee *debuggee, const char *function) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    struct target *target = self->target;
    struct tables *tables = &target->writer->tables;
    struct function_pattern pattern;
    function_pattern_open(&pattern, function);
    if (pattern.qualifier.size)
        gdb_modules(debuggee);
    gdb_send(&target->gdb, "-stack-list-frames --thread %" PRIu64 " 0 %d", self->thread,
             DEEPEST_STACK);
    const struct mi_value *frames = mi_find(target_answer(target, target->gdb.sent), "stack");
    bool is_found = false;
    for (const struct mi_value *each = NULL; !is_found && (each = mi_next(frames, each));) {
        const struct frame *frame = mi_session_frame(&target->session, tables, each);
        is_found =
            frame &&
            (function_pattern_matches(&pattern, tables, frame) ||
             (pattern.qualifier.size &&
              own_names_match(self, &pattern, frame, frame->address != target->stop.address)));
    }
    function_pattern_free(&pattern);
    return is_found;
}

/* " [2]  0x20000000->0x20000040 at 0x00002000: .bss ALLOC" */
void gdb_list_sections(struct debuggee *debuggee, region_list *writable) {
    struct span text = target_console(gdb_debuggee_of(debuggee)->target, 0, "maint info sections");
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct memory_region region = {0};
        span_take_blanks(&line);
        span_take_word(&line);
        if (!span_take_address(&line, &region.from) || !span_take(&line, "->") ||
            !span_take_address(&line, &region.to) || !span_split(line, ": ", NULL, &line))
            continue;
        struct span name = span_take_word(&line);
        snprintf(region.label, LABEL_BYTES, "[%.*s]", SPAN_FORMAT(name));
        region.bytes_in_use = region.to - region.from;
        if (region.bytes_in_use && span_contains(line, "ALLOC") &&
            !span_contains(line, "READONLY") && !span_contains(line, "THREAD_LOCAL"))
            VECTOR_PUSH(writable, region);
    }
}

size_t gdb_read_memory(struct debuggee *debuggee, uint64_t address, void *into, size_t size) {
    struct target *target = gdb_debuggee_of(debuggee)->target;
    if (!size)
        return 0;
    gdb_send(&target->gdb, "-data-read-memory-bytes 0x%" PRIx64 " %zu", address, size);
    const struct mi_value *block =
        mi_next(mi_find(target_answer(target, target->gdb.sent), "memory"), NULL);
    struct buffer bytes = {0};
    uint64_t begin = 0;
    if (span_to_address(mi_text(block, "begin"), &begin) && begin == address)
        text_add_unhexed(&bytes, mi_text(block, "contents"));
    size = MIN(size, bytes.size);
    memcpy(into, buffer_span(&bytes).data, size);
    buffer_free(&bytes);
    return size;
}

bool gdb_write_memory(struct debuggee *debuggee, uint64_t address, struct span bytes) {
    struct target *target = gdb_debuggee_of(debuggee)->target;
    char command[64];
    struct buffer digits = {0};
    snprintf(command, sizeof command, "-data-write-memory-bytes 0x%" PRIx64, address);
    text_add_hex(&digits, bytes);
    gdb_send_quoted(&target->gdb, command, buffer_text(&digits));
    buffer_free(&digits);
    return target_settle(target);
}
