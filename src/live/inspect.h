/* Looks at a thread, and at its memory, without its noticing. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
    CALL_ARGUMENTS = 6,
    ERESTARTNOHAND = 514, /* the result with which the kernel restarts a call, if no handler runs */
};

/* A thread that is off the processor, and not ready to run. */
struct blocked {
    long call; /* the system call that it is in, or -1 */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp, pc;
};

enum activity { THREAD_RUNS, THREAD_IS_BLOCKED, THREAD_HAS_ENDED, THREAD_IS_HIDDEN };

/* Its files in /proc, kept open as long as there are descriptors to spare. */
struct thread_files {
    pid_t tid;
    int schedstat, syscall;
};

struct thread_files thread_files_for(pid_t tid);

/* The scheduler's account of a thread. A wait in the run queue counts once it is over. */
struct thread_times {
    uint64_t run_ns, queued_ns;
    uint64_t timeslices; /* how often it has been given a processor */
};

/* Zeros if they are not known. */
struct thread_times thread_times(struct thread_files *files);

enum activity thread_activity(struct thread_files *files, struct blocked *blocked);

void thread_files_close(struct thread_files *files);

/* Returns how many bytes it read: it stops where the memory does. */
size_t thread_read_memory(pid_t tid, uint64_t address, void *into, size_t size);

bool descriptor_is_blocking(pid_t tid, uint64_t fd);
