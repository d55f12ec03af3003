/* The lines around numbered frames: whose stack follows, and why one is short or absent. */
#pragma once

#include "readers/gdb/console.h"
#include "readers/stacks/frame_grammar.h"

struct thread_header {
    struct target_id id;
    enum dialect dialect;
    struct span rest;    /* a frame that follows on its line */
    bool is_cut;         /* it starts as a header does, and does not end so */
    bool may_be_listing; /* a row of a list of threads looks the same */
};

bool notice_thread_header(struct span line, struct thread_header *header);

/* The process that the following threads are of. */
bool notice_process(struct span line, uint64_t *pid);

/* systemd-coredump's "Module NAME with build-id ID". */
bool notice_build_id(struct span line, struct span *module, struct span *build_id);

/* Whether the stack before the line has more frames than were printed. */
bool notice_cuts_stack(struct span line);

/* Whether the line stands in place of a stack. */
bool notice_lacks_stack(struct span line);

/* eu-stack's error about a thread, which may have had some frames or none. */
bool notice_unwinding_error(struct span line, uint64_t *tid);

/* Whether a debugger shows only the current frame after this command. */
bool notice_command_shows_frame(struct span command);
