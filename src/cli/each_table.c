#include "cli/each_table.h"

#include "base/text.h"
#include "symbols/file.h"

struct row {
    const struct each_result *result;
    const struct listed_input *input;
};

const char *each_noun(const struct input_list *list) {
    VECTOR_EACH (input, &list->inputs) {
        if (input->files.count > 1 || input->files.items[0]->file.owner)
            return "input";
    }
    return "file";
}

static struct span cause_of(const struct listed_input *input, const struct each_result *result) {
    struct span rest = span_of(result->error);
    return span_take(&rest, input->name) && span_take(&rest, ": ") ? rest : span_of(result->error);
}

void each_json_input(struct json *json, const struct listed_input *input) {
    bool is_standard_input =
        input->files.count == 1 && !strcmp(input->files.items[0]->file.path, "-");
    json_text(json, "input", is_standard_input ? "-" : input->name);
    if (input->files.count == 1)
        return;
    json_open_list(json, "files");
    VECTOR_EACH (origin, &input->files)
        json_text(json, NULL, (*origin)->file.name);
    json_close_list(json);
}

void each_add_json_error(struct buffer *out, const struct listed_input *input,
                         const struct each_result *result) {
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    each_json_input(&json, input);
    json_span(&json, "error", cause_of(input, result));
    json_end(&json);
}

static bool is_damaged(const struct each_result *result) {
    const uint64_t *kinds = result->findings.by_kind;
    return kinds[FINDING_TRUNCATED] || kinds[FINDING_CORRUPT] || kinds[FINDING_ORPHAN_REPEAT];
}

static double loss_of(const struct each_result *result) {
    double missing = (double)result->findings.missing;
    return missing > 0 ? missing / (missing + (double)result->tally.samples) : 0;
}

/* Damage, and then other losses of unknown size, come before any gap that was measured. */
static int worst_first(const void *left, const void *right) {
    const struct each_result *a = ((const struct row *)left)->result;
    const struct each_result *b = ((const struct row *)right)->result;
    int keys[] = {COMPARE(b->status, a->status),
                  COMPARE(is_damaged(b), is_damaged(a)),
                  COMPARE(finding_totals_may_hide_loss(&b->findings),
                          finding_totals_may_hide_loss(&a->findings)),
                  COMPARE(loss_of(b), loss_of(a)),
                  COMPARE(b->findings.count, a->findings.count),
                  COMPARE(a, b)};
    size_t first = 0;
    while (first + 1 < COUNT_OF(keys) && !keys[first])
        first++;
    return keys[first];
}

/* A loss of unknown size shows as "?", or as "+" after what is known. */
static void add_counts(struct buffer *out, const struct each_result *result, bool is_open_ended) {
    uint64_t missing = result->findings.missing;
    struct phrase share = say_share(missing, saturating_add(missing, result->tally.samples));
    struct phrase count = say_number(missing);
    if (!is_open_ended)
        buffer_printf(out, "%7s %13s", share.text, count.text);
    else if (missing)
        buffer_printf(out, "%6s+ %12s+", share.text, count.text);
    else
        buffer_printf(out, "%7s %13s", "?", "?");
    buffer_printf(out, " %13s  ", say_number(result->tally.samples).text);
}

/* "b/GPP.dat + GFC.dat + ITT.dat" */
static void add_name(struct buffer *out, const struct listed_input *input) {
    struct span folder = folder_of(input->name);
    text_add_printable(out, span_of(input->name));
    VECTOR_EACH (origin, &input->files) {
        const char *name = (*origin)->file.name;
        if (!(*origin)->leader)
            continue;
        buffer_add_text(out, " + ");
        text_add_printable(
            out, span_of(span_equal(folder_of(name), folder) ? name + folder.size : name));
    }
}

static void add_doubt(struct buffer *out, uint64_t count, const char *noun) {
    if (count)
        buffer_printf(out, "; %s", say_count(count, noun).text);
}

static void add_row(struct buffer *out, const struct row *row) {
    const struct each_result *result = row->result;
    if (result->status == EXIT_NOT_DONE)
        buffer_printf(out, "%7s %13s %13s  ", "failed", "", "");
    else
        add_counts(out, result, finding_totals_may_hide_loss(&result->findings));
    add_name(out, row->input);
    buffer_add_text(out, ": ");
    if (result->status == EXIT_NOT_DONE)
        text_add_printable(out, cause_of(row->input, result));
    else if (result->findings.count)
        finding_totals_describe(out, &result->findings);
    else
        buffer_add_text(out, "sound");
    add_doubt(out, result->tally.doubtful, "doubtful sample");
    add_doubt(out, result->tally.partial, "partial stack");
    add_doubt(out, result->tally.remarks, "note");
    buffer_add_byte(out, '\n');
}

void each_add_table(struct buffer *out, const struct input_list *list,
                    const struct each_result *results) {
    VECTOR(struct row) rows = {0};
    struct each_result total = {0};
    uint64_t failed = 0;
    uint64_t faulty = 0;
    bool is_open_ended = false;
    for (size_t i = 0; i < list->inputs.count; i++) {
        const struct each_result *result = &results[i];
        VECTOR_PUSH(&rows, (struct row){result, &list->inputs.items[i]});
        failed += result->status == EXIT_NOT_DONE;
        if (result->status == EXIT_NOT_DONE)
            continue;
        faulty += result->findings.count > 0;
        is_open_ended |= finding_totals_may_hide_loss(&result->findings);
        total.tally.samples = saturating_add(total.tally.samples, result->tally.samples);
        total.tally.doubtful = saturating_add(total.tally.doubtful, result->tally.doubtful);
        total.findings.missing = saturating_add(total.findings.missing, result->findings.missing);
    }
    VECTOR_SORT(&rows, worst_first);
    buffer_printf(out, "%7s %13s %13s  %s\n", "Loss", "Missing", "Samples", "Input");
    VECTOR_EACH (row, &rows)
        add_row(out, row);
    add_counts(out, &total, is_open_ended);
    buffer_printf(out, "total of %s: %s sound, %s with faults, %s failed",
                  say_count(list->inputs.count, each_noun(list)).text,
                  say_number(list->inputs.count - failed - faulty).text, say_number(faulty).text,
                  say_number(failed).text);
    add_doubt(out, total.tally.doubtful, "doubtful sample");
    if (list->symbol_file_count)
        buffer_printf(out, "; %s left out", say_count(list->symbol_file_count, "symbol file").text);
    buffer_add_byte(out, '\n');
    VECTOR_FREE(&rows);
}
