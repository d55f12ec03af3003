#include "inject/table.h"

#include <inttypes.h>

#include "base/text.h"

void fault_table_add_heading(struct buffer *out) {
    buffer_add_text(out, "run,outcome,site,model,thread,function,address,instruction,register,"
                         "before,after,ended\n");
}

static void add_text(struct buffer *out, const char *text) {
    buffer_add_byte(out, ',');
    text_add_csv(out, span_of(text));
}

static void add_value(struct buffer *out, const struct register_value *value) {
    size_t size = value->size;
    while (size > 1 && !value->bytes[size - 1])
        size--;
    buffer_add_byte(out, ',');
    for (size_t i = size; i--;)
        buffer_printf(out, i == size - 1 ? "0x%x" : "%02x", value->bytes[i]);
}

void fault_table_add_row(struct buffer *out, const struct inject_plan *plan,
                         const struct trial *trial) {
    const struct injection *injection = &trial->injection;
    const char *ending = trial->behaviour.ending;
    buffer_printf(out, "%" PRIu64 ",%s,%s,%s", trial->run, outcome_names[trial->outcome],
                  site_names[plan->site], model_names[plan->model]);
    if (injection->register_name[0]) {
        buffer_printf(out, ",%" PRIu64, injection->spot.thread);
        add_text(out, injection->spot.function);
        buffer_printf(out, ",0x%" PRIx64, injection->spot.address);
        add_text(out, injection->spot.instruction);
        buffer_printf(out, ",%s", injection->register_name);
        add_value(out, &injection->before);
        add_value(out, &injection->after);
    } else {
        buffer_add_text(out, ",,,,,,,");
    }
    add_text(out, ending[0] ? ending : injection->register_name[0] ? "timeout" : "");
    buffer_add_byte(out, '\n');
}
