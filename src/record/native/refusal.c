#include "record/native/refusal.h"

#include <errno.h>
#include <sys/prctl.h>

#include "io/input.h"

#define OTHER_ENGINE "or give --engine ptrace, which stops each running thread for its sample"

/* 0 for any level below that, and if it cannot be read. */
static uint64_t paranoia(void) {
    tracemill_error ignored = {0};
    struct input *input = input_open("/proc/sys/kernel/perf_event_paranoid", &ignored);
    struct span text = input ? input_peek(input, sizeof "4294967295") : span_of("");
    uint64_t level = 0;
    span_take_decimal(&text, &level);
    input_close(input);
    return level;
}

static const char *advice_for(int failure) {
    enum { HIGHEST_THAT_ALLOWS = 2 };
    if (failure == ENOMEM)
        return "Too little memory may be locked. Allow more with `sudo sysctl "
               "kernel.perf_event_mlock_kb=4096`";
    if (failure == EACCES && paranoia() > HIGHEST_THAT_ALLOWS)
        return "Allow it with `sudo sysctl kernel.perf_event_paranoid=2`";
    if (prctl(PR_GET_SECCOMP) > 0)
        return "A seccomp filter forbids it, whatever kernel.perf_event_paranoid is. Start the "
               "container with `docker run --cap-add=PERFMON`";
    if (failure == EACCES || failure == EPERM)
        return "A security policy forbids it, though kernel.perf_event_paranoid does not. Run "
               "`sudo tracemill record`";
    return "Use a kernel that is built with CONFIG_PERF_EVENTS";
}

bool fail_refused(tracemill_error *error, int failure) {
    return fail(error, TRACEMILL_IO, "the kernel refuses perf_event_open: %s. %s, " OTHER_ENGINE,
                strerror(failure), advice_for(failure));
}
