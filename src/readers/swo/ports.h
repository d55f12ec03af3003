/* What the program wrote to the ITM's ports: marks to look at, and attachments with every byte. */
#pragma once

#include "model/batch.h"
#include "readers/swo/packet.h"

struct port {
    struct buffer line;    /* text that has no mark yet */
    struct buffer written; /* bytes that are not attached yet */
    uint64_t line_time_ns;
};

/* A zeroed set is empty. */
struct ports {
    struct port by_number[PORTS];
    unsigned page;
    unsigned samples_to_wait; /* for the rest of any open lines; 0 if there is none */
    struct buffer scratch;
};

void ports_take_output(struct ports *ports, struct batch *batch, struct packet packet,
                       uint64_t time_ns);

void ports_end_lines(struct ports *ports, struct batch *batch);

/* Text without a line feed is shown once the program has gone on to other work. */
static inline void ports_count_sample(struct ports *ports, struct batch *batch) {
    if (ports->samples_to_wait && !--ports->samples_to_wait)
        ports_end_lines(ports, batch);
}

/* Call this at the end of each batch. */
void ports_attach(struct ports *ports, struct batch *batch);

void ports_free(struct ports *ports);
