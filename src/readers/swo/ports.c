#include "readers/swo/ports.h"

#include <inttypes.h>

enum { LONGEST_LINE = 256, SAMPLES_IN_A_PAUSE = 16 };

static struct buffer *start_name(struct ports *ports, const struct port *port) {
    ports->scratch.size = 0;
    buffer_printf(&ports->scratch, "port %td: ", port - ports->by_number);
    return &ports->scratch;
}

static void add_mark(struct batch *batch, const struct buffer *name, uint64_t time_ns) {
    struct frame frame = {.function = tables_string(batch->tables, buffer_span(name))};
    struct detail mark = {.type = TRACEMILL_MARK,
                          .stack = tables_push(batch->tables, &frame, NULL)};
    batch_add(batch, &mark, time_ns);
}

static void end_line(struct ports *ports, struct batch *batch, struct port *port) {
    if (!port->line.size)
        return;
    struct buffer *name = start_name(ports, port);
    buffer_add_span(name, buffer_span(&port->line));
    add_mark(batch, name, port->line_time_ns);
    port->line.size = 0;
}

static void take_character(struct ports *ports, struct batch *batch, struct port *port,
                           uint8_t byte, uint64_t time_ns) {
    bool ends_line = byte == '\n' || byte == '\r';
    if (ends_line || port->line.size == LONGEST_LINE)
        end_line(ports, batch, port);
    if (!port->line.size)
        port->line_time_ns = time_ns;
    if (!ends_line)
        buffer_add_byte(&port->line, byte);
    ports->samples_to_wait = SAMPLES_IN_A_PAUSE;
}

void ports_take_output(struct ports *ports, struct batch *batch, struct packet packet,
                       uint64_t time_ns) {
    struct port *port = &ports->by_number[ports->page * PORTS_IN_A_PAGE + packet.port];
    unsigned width = packet.size - 1U;
    buffer_add_little_endian(&port->written, packet.value, width);
    if (packet_is_text(packet)) {
        for (unsigned i = 0; i < width; i++)
            take_character(ports, batch, port, (uint8_t)(packet.value >> 8 * i), time_ns);
        return;
    }
    end_line(ports, batch, port);
    struct buffer *name = start_name(ports, port);
    buffer_printf(name, "0x%0*" PRIx32, 2 * (int)width, packet.value);
    add_mark(batch, name, time_ns);
}

void ports_end_lines(struct ports *ports, struct batch *batch) {
    for (size_t i = 0; i < PORTS; i++)
        end_line(ports, batch, &ports->by_number[i]);
    ports->samples_to_wait = 0;
}

void ports_attach(struct ports *ports, struct batch *batch) {
    for (size_t i = 0; i < PORTS; i++) {
        struct buffer *written = &ports->by_number[i].written;
        if (!written->size)
            continue;
        ports->scratch.size = 0;
        buffer_printf(&ports->scratch, "port%zu", i);
        batch_attach(batch, buffer_span(&ports->scratch), buffer_span(written));
        buffer_free(written);
    }
}

void ports_free(struct ports *ports) {
    for (size_t i = 0; i < PORTS; i++) {
        buffer_free(&ports->by_number[i].line);
        buffer_free(&ports->by_number[i].written);
    }
    buffer_free(&ports->scratch);
}
