/* A user-mode QEMU ignores GDB's interrupt, so it has to be found and sent a signal. */
#pragma once

#include <sys/types.h>

/* The one on this machine that holds a connection to the GDB target, or 0. */
pid_t qemu_user_find(const char *target);
