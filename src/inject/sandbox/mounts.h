/* The file systems that a sandbox shows. */
#pragma once

#include "inject/sandbox/sandbox.h"

/* Moves the caller into a mount namespace of its own, and mounts the layout. */
bool mounts_open(struct sandbox *sandbox, tracemill_error *error);

/* Replaces each overlay that has been written to. */
bool mounts_refresh(struct sandbox *sandbox, tracemill_error *error);

/* In system_mounts.c: a /proc and a /dev that lead to nothing of the user's. */
bool mount_proc(int hidden_folder);
bool mount_dev(bool has_debug_probes);
