/* GPP: the program counter and the thread, as differences. It has no clock of its own. */
#pragma once

#include "readers/pi/stream.h"

struct gpp_process {
    uint64_t pid;
    const char *name;
};

struct gpp_thread {
    uint64_t tid;
    const char *name;
    const struct gpp_process *process;
};

struct gpp {
    struct stream *stream;
    uint64_t period; /* in ticks */
    bool names_cpu;
    uint64_t samples;
    uint32_t pc;
    const struct gpp_thread *thread;
    struct pool threads, processes;
    struct arena names;
};

bool gpp_open(struct gpp *gpp, struct stream *stream);

/* Decodes one record. The run is empty if the record holds no sample. */
void gpp_next(struct gpp *gpp, struct run *run);

void gpp_free(struct gpp *gpp);
