/*
 * A blocking write that is stopped halfway comes back short, and nothing shows beforehand that a
 * running thread is in one. So the thread is made to transfer the rest, and is then given the
 * result that it would have had.
 */
#pragma once

#include "live/inspect.h"
#include "live/native/user_registers.h"

struct transfer {
    _Atomic pid_t tid;           /* 0 while the slot is free */
    struct user_regs_struct cut; /* as the call came back; its result grows */
    struct user_regs_struct piece;
    bool is_in_piece;
};

enum { MOST_TRANSFERS = 256 };

/* In memory that a watchdog shares, since a program that is left in a piece would miscount. */
struct transfers {
    struct transfer slots[MOST_TRANSFERS];
};

/*
 * If the stopped thread's call was cut short, sets it to go on: resume it with PTRACE_SYSCALL.
 * Otherwise NULL. `signal` is the one that it is about to get, or 0.
 */
struct transfer *transfer_resume(struct transfers *transfers, pid_t pid, pid_t tid,
                                 const struct user_regs_struct *state, int signal);

/* At each stop of its thread. It gives NULL once the transfer is over, and for none. */
struct transfer *transfer_take_stop(struct transfer *transfer, bool is_syscall);

/* The call returns what is done so far. This frees the slot. */
void transfer_end(struct transfer *transfer);

/* For a watchdog: ends those that the tracer's death has left. */
void transfers_rescue(void *transfers);
