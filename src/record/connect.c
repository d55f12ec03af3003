#include "record/connect.h"

#include <errno.h>
#include <inttypes.h>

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
};

static bool configure(struct target *target) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        gdb_send(&target->gdb, "-gdb-set %s", settings[i]);
    target_console(target, 0, "handle all nostop print pass");
    if (!target->plan->remote) {
        target_console(target, 0, "handle SIGINT nostop print pass");
        target_console(target, 0, "handle SIGSTOP stop print nopass");
    }
    target_console(target, 0, "handle SIG32 SIG33 nostop noprint pass"); /* the C library's own */
    return !target->lost_gdb ||
           fail(target->error, TRACEMILL_IO, "%s ended without answering; --gdb must name a GDB",
                target->plan->gdb);
}

static bool await_stop(struct target *target) {
    while (target_goes_on(target) && !target->stop.time_ns)
        target_listen(target, UNKNOWN);
    return target_goes_on(target);
}

static bool refuse_attach(struct target *target, pid_t pid) {
    const char *failure = buffer_text(&target->failure);
    if (process_status(pid, "TracerPid", &target->scratch) &&
        !span_is(buffer_span(&target->scratch), "0"))
        return fail(target->error, TRACEMILL_IO,
                    "cannot attach to process %d: process %s is tracing it already; end that first",
                    pid, buffer_text(&target->scratch));
    if (strstr(failure, "not permitted") || strstr(failure, "denied"))
        return fail(target->error, TRACEMILL_IO,
                    "no permission to attach to process %d; run as root, or as its user with "
                    "kernel.yama.ptrace_scope set to 0; a container needs --cap-add=SYS_PTRACE",
                    pid);
    return fail(target->error, TRACEMILL_IO, "cannot attach to process %d: %s", pid,
                *failure ? failure : "it has ended");
}

static bool attach(struct target *target, pid_t pid) {
    target->session.pid = (uint64_t)pid;
    target->failure.size = 0;
    gdb_send(&target->gdb, "-target-attach %d", pid);
    return (target_settle(target) && await_stop(target)) || refuse_attach(target, pid);
}

static bool attach_to_running(struct target *target) {
    modules_before_attaching(target);
    if (!attach(target, target->plan->pid))
        return false;
    modules_after_attaching(target);
    return true;
}

/* Forking it ourselves gives it its exact arguments, our terminal, and us its exit status. */
static bool start_command(struct target *target, struct launch *launch, const sigset_t *mask) {
    const struct record_plan *plan = target->plan;
    gdb_send(&target->gdb,
             "-gdb-set auto-solib-add off"); /* until the exec, the libraries are ours */
    if (!launch_fork(launch, plan->command, target->gdb.pid, plan->steps, mask, target->error) ||
        !attach(target, launch->pid))
        return false;
    target_console(target, 0, "tcatch exec");
    launch_release(launch);
    target_resume(target);
    bool started = target_run_until(target, UNKNOWN, true);
    errno = launch_failure(launch);
    if (errno)
        return fail_system(target->error, plan->command[0], "run");
    if (!started)
        return fail(target->error, TRACEMILL_IO, "%s: stopped before it had started",
                    plan->command[0]);
    target->is_ours = true;
    gdb_send(&target->gdb, "-gdb-set auto-solib-add on");
    target_console(target, 0, "sharedlibrary");
    return true;
}

static bool connect_remote(struct target *target) {
    const struct record_plan *plan = target->plan;
    if (plan->exe) {
        gdb_send_quoted(&target->gdb, "-file-exec-and-symbols", plan->exe);
        if (!target_settle(target))
            return fail(target->error, TRACEMILL_IO, "GDB cannot read %s: %s", plan->exe,
                        buffer_text(&target->failure));
    }
    gdb_send(&target->gdb, "-target-select remote %s", plan->remote);
    if (!target_settle(target) || !await_stop(target))
        return fail(target->error, TRACEMILL_IO,
                    "cannot connect to %s: %s; check that the server is waiting, and for another "
                    "architecture add --gdb gdb-multiarch",
                    plan->remote, buffer_text(&target->failure));
    target->qemu = process_find_qemu_user(plan->remote);
    return true;
}

bool connect_to_program(struct target *target, struct launch *launch, const sigset_t *mask) {
    const struct record_plan *plan = target->plan;
    if (plan->pid && kill(plan->pid, 0) && errno == ESRCH)
        return fail(target->error, TRACEMILL_IO,
                    "there is no process %d; find its id with pgrep or ps", plan->pid);
    target->is_ours = !plan->command;
    if (!gdb_start(&target->gdb, plan->gdb, target->error) || !configure(target) ||
        !(plan->command  ? start_command(target, launch, mask)
          : plan->remote ? connect_remote(target)
                         : attach_to_running(target)))
        return false;
    modules_note_change(target, false);
    target_describe(target);
    return true;
}

void connect_skip_loader(struct target *target) {
    struct frame stop = {.mapping = mi_session_mapping(&target->session, &target->writer.tables,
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
