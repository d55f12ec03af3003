/* Instructions, and the registers that each changed, from the listings before and after it. */
#pragma once

#include "model/batch.h"
#include "readers/frame_text.h"

/* Names and values, each followed by a NUL. */
struct listing {
    struct buffer text;
    size_t count;
};

/* A step is added once the listing after it is over. A zeroed tracker is ready. */
struct step_tracker {
    struct pending_step {
        bool present;
        uint64_t address, time_ns;
        struct buffer function, instruction;
        struct listing before;
    } previous, current;
    bool lists_first; /* the log lists the registers, and then shows the instruction */
    VECTOR(const char *) changed;
};

/* `=> 0x8004 <main+4>: bl 0x80b4`. */
bool step_parse(struct span line, struct frame_text *place, struct span *instruction);

/* A row of `info registers`. */
bool step_parse_register(struct span line, struct span *name, struct span *value);

/* The instruction that is about to run. This may complete an earlier step of the thread. */
void steps_instruction(struct step_tracker *steps, struct batch *batch, const struct thread *thread,
                       const struct frame_text *place, struct span instruction, uint64_t time_ns);

/* A register's value before that instruction; a second listing of it counts as after. */
void steps_register(struct step_tracker *steps, struct batch *batch, const struct thread *thread,
                    struct span name, struct span value);

/* Adds what is still pending. */
void steps_finish(struct step_tracker *steps, struct batch *batch, const struct thread *thread);

void steps_free(struct step_tracker *steps);
