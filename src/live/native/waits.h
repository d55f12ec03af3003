/*
 * To the kernel, a stop under ptrace is a signal: it wakes a thread from its system call. Most
 * calls then restart unseen, but some fail with EINTR. This is about hiding that from the program.
 */
#pragma once

#include "live/inspect.h"
#include "live/native/user_registers.h"

/* Whether a thread that is stopped in this wait takes it up again exactly as it was. */
bool wait_restarts_unseen(pid_t pid, pid_t tid, const struct blocked *blocked);

/*
 * If the stopped thread's call has failed with EINTR, has the kernel restart it unless a handler
 * runs. It is known to have lasted `waited_ns`. Returns whether it changed the registers.
 */
bool wait_restart(struct user_regs_struct *state, uint64_t waited_ns);
