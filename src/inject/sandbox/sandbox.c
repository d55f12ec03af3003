#include "inject/sandbox/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/sandbox/mounts.h"
#include "inject/sandbox/user_namespace.h"
#include "live/launch.h"

bool fail_to_confine(tracemill_error *error, const char *action) {
    return fail(error, TRACEMILL_IO,
                "cannot confine the program, since this system will not %s: %s; with --unconfined "
                "it runs all the same, and a fault can then damage your files",
                action, strerror(errno));
}

bool sandbox_plan(struct sandbox *sandbox, tracemill_error *error) {
    VECTOR(const char *) paths = {0};
    if (!descriptors_list(&sandbox->descriptors, sandbox->first_descriptor, error))
        return false;
    VECTOR_EACH (descriptor, &sandbox->descriptors) {
        if (descriptor->path)
            VECTOR_PUSH(&paths, descriptor->path);
    }
    for (const char *const *word = sandbox->program->command; word && *word; word++)
        VECTOR_PUSH(&paths, *word);
    bool is_planned = layout_plan(&sandbox->layout, (struct words){paths.items, paths.count}) ||
                      fail_to_confine(error, "list its mounts");
    VECTOR_FREE(&paths);
    return is_planned && memory_check(error);
}

void sandbox_isolate(struct sandbox *sandbox) {
    int users = user_namespace_new();
    if (users < 0 || setns(users, CLONE_NEWUSER))
        fail_to_confine(&sandbox->failure, "make a user namespace");
    else if (unshare(CLONE_NEWPID))
        fail_to_confine(&sandbox->failure, "make a PID namespace");
    close(users);
}

/* No signal from inside reaches the first process of a namespace, unless that has a handler. */
static void drop_signal_handlers(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
}

/* GDB opens a file that we lend it through /proc, which takes this right over us. */
static bool pass_on_right_to_trace(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, sets))
        return false;
    sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].inheritable |= CAP_TO_MASK(CAP_SYS_PTRACE);
    return !syscall(SYS_capset, &header, sets) &&
           !prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_PTRACE, 0, 0);
}

/*
 * Commands get a user namespace below ours, where even root has no say over our mounts. GDB and
 * its server stay in ours, without the right to undo them.
 */
static bool limit_children(const struct sandbox *sandbox, tracemill_error *error) {
    int users = user_namespace_new();
    if (users < 0)
        return fail_to_confine(error, "nest user namespaces");
    launch_use_user_namespace(users);
    return (!prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN) &&
            (!sandbox->program->remote || pass_on_right_to_trace())) ||
           fail_to_confine(error, "change capabilities");
}

static bool open_sandbox(struct sandbox *sandbox, tracemill_error *error) {
    if (sandbox->failure.status) {
        *error = sandbox->failure;
        return false;
    }
    drop_signal_handlers();
    sandbox->is_open = mounts_open(sandbox, error) && limit_children(sandbox, error);
    return sandbox->is_open;
}

bool sandbox_reset(struct sandbox *sandbox, tracemill_error *error) {
    if (sandbox->is_open ? !mounts_refresh(sandbox, error) : !open_sandbox(sandbox, error))
        return false;
    if (unshare(CLONE_NEWIPC))
        return fail_to_confine(error, "make an IPC namespace");
    const char *folder = sandbox->layout.working_folder;
    if (folder && chdir(folder))
        return fail_system(error, folder, "enter");
    return descriptors_reopen(&sandbox->descriptors, error);
}

void sandbox_free(struct sandbox *sandbox) {
    layout_free(&sandbox->layout);
    descriptors_free(&sandbox->descriptors);
}
