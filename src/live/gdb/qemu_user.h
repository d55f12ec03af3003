/* A user-mode QEMU is no full GDB server: it ignores an interrupt, and stops only one thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The one on this machine that is connected to the GDB target, to send it a signal; or 0. */
pid_t qemu_user_find(const char *target);

struct target;

/* Whether a remote target is one, on any machine. */
bool qemu_user_serves(struct target *target);
