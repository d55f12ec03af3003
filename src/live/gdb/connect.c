#include "live/gdb/connect.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "live/gdb/discarded.h"
#include "live/gdb/qemu_user.h"
#include "live/process.h"

#define LOADER_PATIENCE_NS (5 * NS_PER_SECOND)

/* An older GDB refuses some of these, which costs only speed. */
static const char *const settings[] = {
    "mi-async on",
    "confirm off",
    "width 0",
    "height 0",
    "debuginfod enabled off",
    "auto-load python-scripts off",
    "print thread-events off",
    "print frame-arguments none",
    "print frame-arguments presence",
    "print entry-values no",
    "print frame-info short-location",
    "print asm-demangle on",
    "print elements 64",
};

static bool configure(struct target *target) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        gdb_send(&target->gdb, "-gdb-set %s", settings[i]);
    target_console(target, 0, "handle all nostop print pass");
    if (!target->program->remote) {
        target_console(target, 0, "handle SIGINT nostop print pass");
        target_console(target, 0, "handle SIGSTOP stop print nopass");
    }
    target_console(target, 0, "handle SIG32 SIG33 nostop noprint pass"); /* the C library's own */
    return !target->lost_gdb ||
           fail(target->error, TRACEMILL_IO, "%s ended without answering; --gdb must name a GDB",
                target->program->gdb);
}

static bool await_stop(struct target *target) {
    while (target_goes_on(target) && !target->stop.time_ns)
        target_listen(target, UNKNOWN);
    return target_goes_on(target);
}

static bool attach(struct target *target, pid_t pid) {
    target->session.pid = (uint64_t)pid;
    target->failure.size = 0;
    gdb_send(&target->gdb, "-target-attach %d", pid);
    return (target_settle(target) && await_stop(target)) ||
           fail_to_attach(target->error, pid, buffer_text(&target->failure));
}

static bool attach_to_running(struct target *target) {
    pid_t pid = target->program->pids[0];
    bool is_suspended = thread_state(pid) == 'T';
    modules_before_attaching(target);
    if (!attach(target, pid))
        return false;
    target->is_suspended = is_suspended;
    modules_after_attaching(target);
    return true;
}

/* Forking it ourselves gives it its exact arguments, our terminal, and us its exit status. */
static bool start_command(struct target *target) {
    struct launch *launch = &target->run->launch;
    const struct live_program *program = target->program;
    gdb_send(&target->gdb,
             "-gdb-set auto-solib-add off"); /* until the exec, the libraries are ours */
    if (!launch_fork(launch, program->command, target->gdb.pid,
                     program->has_breakpoints || launch->streams, target->error) ||
        !attach(target, launch->pid))
        return false;
    target_console(target, 0, "tcatch exec");
    launch_release(launch);
    target_resume(target);
    bool started = target_run_until(target, UNKNOWN, true);
    errno = launch_failure(launch);
    if (errno)
        return fail_system(target->error, program->command[0], "run");
    if (!started)
        return fail(target->error, TRACEMILL_IO, "%s: stopped before it had started",
                    program->command[0]);
    target->is_ours = true;
    gdb_send(&target->gdb, "-gdb-set auto-solib-add on");
    target_console(target, 0, "sharedlibrary");
    return true;
}

static bool read_exe(struct target *target) {
    struct gdb *gdb = &target->gdb;
    int copy = copy_without_discarded(target->program->exe);
    gdb_send_quoted(gdb, copy < 0 ? "-file-exec-and-symbols" : "-file-exec-file",
                    target->program->exe);
    if (copy < 0)
        return target_settle(target);
    VECTOR_PUSH(&gdb->lent_files, copy);
    if (!target_settle(target))
        return false;
    /* It is no Linux program, of which GDB would assume that no caller has a low address. */
    gdb_send(gdb, "-gdb-set osabi none");
    gdb_send(gdb, "-file-symbol-file /proc/%d/fd/%d", getpid(), copy);
    return target_settle(target);
}

static bool connect_remote(struct target *target) {
    const struct live_program *program = target->program;
    if (program->exe && !read_exe(target))
        return fail(target->error, TRACEMILL_IO, "GDB cannot read %s: %s", program->exe,
                    buffer_text(&target->failure));
    if (program->remote[0] == '|') /* a pipe loses nothing, but its server may be slow to start */
        gdb_send(&target->gdb, "-gdb-set remotetimeout 30");
    gdb_send(&target->gdb, "-target-select remote %s", program->remote);
    if (!target_settle(target) || !await_stop(target))
        return fail(target->error, TRACEMILL_IO,
                    "cannot connect to %s: %s; check that the server is waiting, and for another "
                    "architecture add --gdb gdb-multiarch",
                    program->remote, buffer_text(&target->failure));
    if (program->remote[0] == '|')
        gdb_note_server(&target->gdb);
    target->qemu = qemu_user_find(program->remote);
    return true;
}

/* One may set the program running, as `continue` does, or behind GDB's back, as a reset may. */
static bool run_user_commands(struct target *target) {
    const struct words *commands = &target->program->gdb_commands;
    for (size_t i = 0; i < commands->count; i++) {
        gdb_send_quoted(&target->gdb, "-interpreter-exec console", commands->items[i]);
        if (!target_settle(target))
            return fail(target->error, TRACEMILL_IO, "--gdb-command '%s' failed: %s",
                        commands->items[i], buffer_text(&target->failure));
        while (target->running && target_goes_on(target))
            target_listen(target, UNKNOWN);
    }
    if (commands->count)
        target_console(target, 0, "flushregs");
    target->stop.cause = STOPPED_OTHERWISE;
    return true;
}

bool connect_to_program(struct target *target) {
    const struct live_program *program = target->program;
    target->is_ours = !program->command;
    if (!gdb_start(&target->gdb, program->gdb, target->error) || !configure(target) ||
        !(program->command  ? start_command(target)
          : program->remote ? connect_remote(target)
                            : attach_to_running(target)) ||
        !run_user_commands(target))
        return false;
    modules_note_change(target, false);
    target_describe(target);
    return !program->exe || check_exe(target);
}

void connect_skip_loader(struct target *target) {
    struct frame stop = {.mapping = mi_session_mapping(&target->session, &target->writer->tables,
                                                       target->stop.address)};
    if (!span_starts(pool_span(frame_module_name(&stop)), "ld-"))
        return;
    struct span text = target_console(target, 0, "info files");
    uint64_t entry = 0;
    if (!span_split(text, "Entry point: ", NULL, &text) || !span_take_address(&text, &entry))
        return;
    gdb_send(&target->gdb, "-break-insert -t *0x%" PRIx64, entry);
    if (!target_settle(target))
        return;
    target_resume(target);
    target_run_until(target, clock_now() + LOADER_PATIENCE_NS, true);
}
