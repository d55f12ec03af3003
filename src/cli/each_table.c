#include "cli/each_table.h"

#include "base/text.h"

struct row {
    const struct each_result *result;
    const char *path;
};

static struct span cause_of(const char *path, const struct each_result *result) {
    struct span rest = span_of(result->error);
    return span_take(&rest, input_name(path)) && span_take(&rest, ": ") ? rest
                                                                        : span_of(result->error);
}

void each_add_json_error(struct buffer *out, const char *path, const struct each_result *result) {
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_text(&json, "input", path);
    json_span(&json, "error", cause_of(path, result));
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

/* Damage comes before any gap, since nothing says how much it cost. */
static int worst_first(const void *left, const void *right) {
    const struct each_result *a = ((const struct row *)left)->result;
    const struct each_result *b = ((const struct row *)right)->result;
    int keys[] = {COMPARE(b->status, a->status), COMPARE(is_damaged(b), is_damaged(a)),
                  COMPARE(loss_of(b), loss_of(a)), COMPARE(b->findings.count, a->findings.count),
                  COMPARE(a, b)};
    size_t first = 0;
    while (first + 1 < COUNT_OF(keys) && !keys[first])
        first++;
    return keys[first];
}

static void add_counts(struct buffer *out, const struct each_result *result) {
    uint64_t missing = result->findings.missing;
    buffer_printf(out, "%7s %13s %13s  ",
                  say_share(missing, saturating_add(missing, result->tally.samples)).text,
                  say_number(missing).text, say_number(result->tally.samples).text);
}

static void add_row(struct buffer *out, const struct row *row) {
    const struct each_result *result = row->result;
    if (result->status == EXIT_NOT_DONE)
        buffer_printf(out, "%7s %13s %13s  ", "failed", "", "");
    else
        add_counts(out, result);
    text_add_printable(out, span_of(input_name(row->path)));
    buffer_add_text(out, ": ");
    if (result->status == EXIT_NOT_DONE)
        text_add_printable(out, cause_of(row->path, result));
    else if (result->findings.count)
        finding_totals_describe(out, &result->findings);
    else
        buffer_add_text(out, "sound");
    if (result->tally.partial)
        buffer_printf(out, "; %s", say_count(result->tally.partial, "partial stack").text);
    if (result->tally.remarks)
        buffer_printf(out, "; %s", say_count(result->tally.remarks, "note").text);
    buffer_add_byte(out, '\n');
}

void each_add_table(struct buffer *out, const struct file_list *files,
                    const struct each_result *results) {
    VECTOR(struct row) rows = {0};
    struct each_result total = {0};
    uint64_t failed = 0;
    uint64_t faulty = 0;
    for (size_t i = 0; i < files->paths.count; i++) {
        VECTOR_PUSH(&rows, (struct row){&results[i], files->paths.items[i]});
        failed += results[i].status == EXIT_NOT_DONE;
        if (results[i].status == EXIT_NOT_DONE)
            continue;
        faulty += results[i].findings.count > 0;
        total.tally.samples = saturating_add(total.tally.samples, results[i].tally.samples);
        total.findings.missing =
            saturating_add(total.findings.missing, results[i].findings.missing);
    }
    VECTOR_SORT(&rows, worst_first);
    buffer_printf(out, "%7s %13s %13s  %s\n", "Loss", "Missing", "Samples", "Input");
    VECTOR_EACH (row, &rows)
        add_row(out, row);
    add_counts(out, &total);
    buffer_printf(out, "total of %s: %s sound, %s with faults, %s failed\n",
                  say_count(files->paths.count, "file").text,
                  say_number(files->paths.count - failed - faulty).text, say_number(faulty).text,
                  say_number(failed).text);
    VECTOR_FREE(&rows);
}
