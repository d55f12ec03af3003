/* Writes a trace of one's own: a load, some samples with a value each, and a counter. */
#include <stdio.h>
#include <tracemill/tracemill.h>

enum { PID = 7, CODE = 0x8000, MILLISECOND = 1000000 };

static bool add_load(tracemill_writer *writer, tracemill_error *error) {
    tracemill_event *load = tracemill_writer_event(writer, TRACEMILL_LOAD);
    load->pid = PID;
    load->text = "/opt/mill";
    load->address = CODE;
    load->size = 0x1000;
    return tracemill_writer_add(writer, error);
}

static bool add_sample(tracemill_writer *writer, uint64_t tick, tracemill_error *error) {
    tracemill_measurement allocated = {"allocated", "bytes", tick % 4 ? 64 : 4096};
    tracemill_event *sample = tracemill_writer_event(writer, TRACEMILL_SAMPLE);
    sample->time_ns = tick * MILLISECOND;
    sample->pid = sample->tid = PID;
    sample->measurements = &allocated;
    sample->measurement_count = 1;
    tracemill_frame *frame = tracemill_writer_frame(writer);
    frame->address = tick % 4 ? CODE + 0x40 : CODE + 0x80;
    frame->function = tick % 4 ? "grind" : "refill";
    tracemill_writer_frame(writer)->function = "main";
    return tracemill_writer_add(writer, error);
}

static bool add_counter(tracemill_writer *writer, uint64_t tick, tracemill_error *error) {
    tracemill_measurement temperature = {"temperature", "C", 41};
    tracemill_event *counter = tracemill_writer_event(writer, TRACEMILL_COUNTER);
    counter->time_ns = tick * MILLISECOND;
    counter->measurements = &temperature;
    counter->measurement_count = 1;
    return tracemill_writer_add(writer, error);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s OUTPUT\n", argv[0]);
        return 2;
    }
    tracemill_error error;
    tracemill_writer *writer = tracemill_writer_open(argv[1], NULL, &error);
    bool written = writer && add_load(writer, &error) && add_counter(writer, 0, &error);
    for (uint64_t tick = 0; written && tick < 100; tick++)
        written = add_sample(writer, tick, &error);
    written = written && tracemill_writer_finish(writer, &error);
    tracemill_writer_close(writer);
    if (!written)
        fprintf(stderr, "%s\n", error.message);
    return written ? 0 : 2;
}
