#include "inject/table.h"

#include <inttypes.h>

#include "base/text.h"

const char *const coverage_names[COVERAGES] = {"exact", "counted", "timed", "partial"};

const char fault_table_heading[] =
    "run,outcome,site,model,thread,function,address,instruction,register,before,after,ended,"
    "word,word_bytes,variable,seed,golden_ns,timeout_ns,coverage,campaign,moment\n";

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

static void add_fault(struct buffer *out, const struct injection *injection, const char *ending) {
    buffer_printf(out, ",%" PRIu64, injection->position.thread);
    add_text(out, injection->position.function);
    buffer_printf(out, ",0x%" PRIx64, injection->position.address);
    add_text(out, injection->position.instruction);
    buffer_printf(out, ",%s", injection->register_name);
    add_value(out, &injection->before);
    add_value(out, &injection->after);
    add_text(out, ending[0] ? ending : "timeout");
    if (injection->word.size)
        buffer_printf(out, ",0x%" PRIx64 ",%zu", injection->word.address, injection->word.size);
    else
        buffer_add_text(out, ",,");
    add_text(out, injection->word.label);
}

void fault_table_add_row(struct buffer *out, const struct fault_row *row) {
    const struct campaign_facts *facts = &row->facts;
    buffer_printf(out, "%" PRIu64 ",%s,%s,%s", row->run, outcome_names[row->outcome],
                  site_names[row->site], model_names[row->model]);
    if (row->injection.is_in) {
        add_fault(out, &row->injection, row->ending);
    } else {
        buffer_add_text(out, ",,,,,,,");
        add_text(out, row->ending);
        buffer_add_text(out, ",,,");
    }
    buffer_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%s,%08x-%08x-%08x,", facts->seed,
                  facts->golden_ns, facts->timeout_ns, coverage_names[facts->coverage],
                  facts->digests.command, facts->digests.options, facts->digests.golden);
    if (row->injection.is_in)
        moment_add_text(out, &row->injection.moment);
    buffer_add_byte(out, '\n');
}
