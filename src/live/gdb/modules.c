#include "live/gdb/modules.h"

#include <ctype.h>
#include <inttypes.h>

#include "live/gdb/target.h"

/* A library as GDB knows it: by the path that the program's loader opened. */
struct library {
    const char *path;
    bool is_read;
};

typedef VECTOR(struct library) library_list;

static pid_t pid_of_target(const struct target *target) {
    return (pid_t)target->session.pid;
}

void modules_note_change(struct target *target, bool is_exec) {
    struct module_tracker *tracker = &target->modules;
    if (!tracker->has_changed)
        tracker->changed_ns = live_run_time(target->run, clock_now());
    tracker->has_changed = true;
    tracker->has_exec |= is_exec;
}

static void list_libraries(struct target *target, library_list *libraries) {
    gdb_send(&target->gdb, "-file-list-shared-libraries");
    const struct mi_value *list =
        mi_find(target_answer(target, target->gdb.sent), "shared-libraries");
    for (const struct mi_value *item = NULL; (item = mi_next(list, item));) {
        const char *path = pool_add_text(&target->modules.texts, mi_library_path(item));
        if (path)
            VECTOR_PUSH(libraries,
                        (struct library){path, span_is(mi_text(item, "symbols-loaded"), "1")});
    }
}

static void announce(struct target *target, unsigned type, const struct known_code *known) {
    struct tables *tables = &target->writer->tables;
    struct thread process = {.pid = mi_session_pid(&target->session), .tid = UNKNOWN};
    struct detail change = {.type = (uint16_t)type, .thread = tables_thread(tables, &process)};
    if (known) {
        const struct mapped_code *code = &known->code;
        struct mapping mapping = {
            code->address, code->size, code->offset,
            tables_module(tables, span_of(known->name), span_of(known->build_id.text)),
            MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE |
                (code->offset == UNKNOWN ? 0U : MAPPING_HAS_OFFSET)};
        change.mapping = tables_mapping(tables, mapping);
    }
    trace_writer_change(target->writer, &change, target->modules.changed_ns);
}

static bool is_same_code(const struct mapped_code *a, const struct mapped_code *b) {
    return a->address == b->address && a->size == b->size && a->offset == b->offset &&
           a->inode == b->inode && (a->inode || !strcmp(a->path, b->path));
}

static void unload_missing(struct target *target, const struct code_list *present) {
    struct module_tracker *tracker = &target->modules;
    size_t kept = 0;
    VECTOR_EACH (known, &tracker->known) {
        bool stays = false;
        for (size_t i = 0; !tracker->has_exec && !stays && i < present->items.count; i++)
            stays = is_same_code(&known->code, &present->items.items[i]);
        if (stays)
            tracker->known.items[kept++] = *known;
        else
            announce(target, TRACEMILL_UNLOAD, known);
    }
    tracker->known.count = kept;
}

/* Its pattern is a regular expression, in which a dot can stand for any odd character. */
static void read_library(struct target *target, const char *path) {
    struct buffer command = {0};
    buffer_add_text(&command, "sharedlibrary ");
    for (; *path; path++)
        buffer_add_byte(&command,
                        isalnum((uint8_t)*path) || strchr("/_-", *path) ? (uint8_t)*path : '.');
    buffer_add_byte(&command, '$');
    target_console(target, 0, "%s", buffer_text(&command));
    buffer_free(&command);
}

static bool read_mapped_file(struct target *target, const struct mapped_code *code) {
    const char *link = maps_link(pid_of_target(target), code, &target->scratch);
    struct build_id id;
    return code->header.to && build_id_of_file(link, &id) &&
           target_console(target, 0, "add-symbol-file %s -o 0x%" PRIx64, link, code->header.from)
               .size;
}

/* Names a library's code as its loader did, and sees to it that GDB reads the right file for it. */
static void meet_library(struct target *target, struct known_code *known, library_list *libraries) {
    VECTOR_EACH (library, libraries) {
        if (!maps_file_is(pid_of_target(target), library->path, &known->code))
            continue;
        known->name = library->path;
        if (target->modules.picks_libraries && !library->is_read)
            read_library(target, library->path);
        library->is_read = true;
        return;
    }
    if (!target->modules.picks_libraries || !known->code.inode ||
        read_mapped_file(target, &known->code))
        return;
    known->is_unread = true;
    if (known->build_id.text[0])
        target->program->say(
            "warning: %s was replaced or deleted after it was loaded, so stacks end "
            "in it; name its addresses with the symbols of the build %s",
            known->name, known->build_id.text);
}

static void load_if_new(struct target *target, const struct mapped_code *code,
                        library_list *libraries) {
    struct module_tracker *tracker = &target->modules;
    VECTOR_EACH (known, &tracker->known) {
        if (is_same_code(&known->code, code))
            return;
    }
    struct known_code known = {.code = *code};
    known.name = known.code.path = pool_add_text(&tracker->texts, span_of(code->path));
    if (!known.name)
        return;
    known.build_id = target->program->remote ? remote_build_id(target, code)
                                             : maps_build_id(pid_of_target(target), code);
    if (libraries)
        meet_library(target, &known, libraries);
    bool follows_exec = target->program->command || tracker->has_exec;
    if (follows_exec && !strcmp(code->path, VDSO_PATH)) /* GDB reads only a process's first */
        target_console(target, 0, "add-symbol-file-from-memory 0x%" PRIx64, code->address);
    VECTOR_PUSH(&tracker->known, known);
    announce(target, TRACEMILL_LOAD, &known);
}

static void update_local(struct target *target, struct code_list *present) {
    struct buffer path = {0};
    library_list libraries = {0};
    bool is_deleted = false;
    if (maps_program(pid_of_target(target), &path, &is_deleted))
        target->session.process =
            pool_add_text(&target->session.names, span_base_name(buffer_span(&path)));
    list_libraries(target, &libraries);
    VECTOR_EACH (code, &present->items) {
        if (span_is(buffer_span(&path), code->path))
            load_if_new(target, code, NULL);
    }
    VECTOR_EACH (code, &present->items)
        load_if_new(target, code, &libraries);
    VECTOR_FREE(&libraries);
    buffer_free(&path);
}

void modules_update(struct target *target) {
    struct module_tracker *tracker = &target->modules;
    struct code_list present = {0};
    if (!tracker->has_changed)
        return;
    if (target->program->remote)
        remote_list_code(target, &present);
    else
        maps_read(pid_of_target(target), false, &present);
    if (present.items.count)
        unload_missing(target, &present);
    if (present.items.count && tracker->has_exec)
        announce(target, TRACEMILL_EXEC, NULL);
    for (size_t i = 0; target->program->remote && i < present.items.count; i++)
        load_if_new(target, &present.items.items[i], NULL);
    if (!target->program->remote)
        update_local(target, &present);
    tracker->has_changed = tracker->has_exec = false;
    code_list_free(&present);
}

void modules_before_attaching(struct target *target) {
    bool is_deleted = false;
    gdb_send(&target->gdb, "-gdb-set auto-solib-add off");
    if (!maps_program(target->program->pids[0], &target->scratch, &is_deleted) || !is_deleted)
        return;
    gdb_send(&target->gdb, "-gdb-set exec-file-mismatch off");
    gdb_send(&target->gdb, "-file-exec-and-symbols /proc/%d/exe", target->program->pids[0]);
    target_settle(target);
}

void modules_after_attaching(struct target *target) {
    struct code_list present = {0};
    library_list libraries = {0};
    maps_read(pid_of_target(target), false, &present);
    list_libraries(target, &libraries);
    VECTOR_EACH (library, &libraries) {
        bool is_mapped = false;
        for (size_t i = 0; !is_mapped && i < present.items.count; i++)
            is_mapped = maps_file_is(pid_of_target(target), library->path, &present.items.items[i]);
        target->modules.picks_libraries |= !is_mapped;
    }
    if (!target->modules.picks_libraries) {
        gdb_send(&target->gdb, "-gdb-set auto-solib-add on");
        target_console(target, 0, "sharedlibrary");
    }
    VECTOR_FREE(&libraries);
    code_list_free(&present);
}

const struct known_code *modules_program(const struct target *target) {
    VECTOR_EACH (known, &target->modules.known) {
        if (span_is(span_base_name(span_of(known->name)), target->session.process))
            return known;
    }
    return NULL;
}

static bool is_unread(const struct module_tracker *tracker, const struct frame *frame) {
    VECTOR_EACH (known, &tracker->known) {
        if (known->is_unread && frame->address - known->code.address < known->code.size)
            return true;
    }
    return false;
}

bool modules_cut_stack(struct target *target, const struct stack **stack) {
    VECTOR(const struct frame *) kept = {0};
    bool is_cut = false;
    for (const struct stack *at = *stack; target->modules.picks_libraries && at && !is_cut;
         at = at->caller) {
        VECTOR_PUSH(&kept, at->frame);
        is_cut = is_unread(&target->modules, at->frame);
    }
    if (is_cut)
        *stack = tables_stack_of(&target->writer->tables, kept.items, kept.count);
    VECTOR_FREE(&kept);
    return is_cut;
}

void modules_free(struct module_tracker *tracker) {
    VECTOR_FREE(&tracker->known);
    pool_free(&tracker->texts);
}
