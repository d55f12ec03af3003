#include <inttypes.h>

#include "base/text.h"
#include "cli/each.h"
#include "cli/each_table.h"
#include "io/spool.h"
#include "model/json.h"

/* Of each kind, so that thousands of gaps cannot bury the one fault of another. */
enum { SHOWN_OF_EACH_KIND = 10, SHOWN_WHEN_VERBOSE = 100, BYTES_PER_ROW = 16 };

#define HUNDRED_PERCENT 100e9L /* options are in billionths */

struct verdict {
    bool has_unmeasured; /* a fault that is no gap of a known size */
    struct finding_totals shown;
    struct spool listing; /* the totals are printed first, and are known last */
    struct buffer entry;
    struct json findings; /* writes to `entry` */
    struct buffer largest_gap;
    uint64_t largest_missing;
};

static void add_neighbour(struct buffer *out, const char *which, const struct neighbour *sample) {
    if (!sample->known)
        return;
    buffer_printf(out, "    %-7s tick %" PRIu64 "  pc 0x%08" PRIx32, which, sample->tick,
                  sample->address);
    if (sample->has_checksum)
        buffer_printf(out, "  checksum 0x%08" PRIx32, sample->checksum);
    buffer_add_byte(out, '\n');
}

/* A '>' stands before the byte where the record starts. */
static void add_bytes(struct buffer *out, const struct finding *finding) {
    for (size_t i = 0; i < finding->bytes.size; i++) {
        uint64_t offset = finding->bytes_offset + i;
        if (i % BYTES_PER_ROW == 0)
            buffer_printf(out, "    %10" PRIu64 " ", offset);
        buffer_printf(out, "%c%02x", offset == finding->place ? '>' : ' ',
                      (uint8_t)finding->bytes.data[i]);
        if ((i + 1) % BYTES_PER_ROW == 0 || i + 1 == finding->bytes.size)
            buffer_add_byte(out, '\n');
    }
}

static void take_finding(struct verdict *verdict, const struct options *options,
                         const struct finding *finding) {
    struct buffer *entry = &verdict->entry;
    entry->size = 0;
    verdict->has_unmeasured |= !finding_is_measured_gap(finding);
    if (finding_is_measured_gap(finding) &&
        finding_lost_samples(finding) > verdict->largest_missing) {
        verdict->largest_missing = finding->missing;
        verdict->largest_gap.size = 0;
        finding_describe(&verdict->largest_gap, finding);
    }
    if (options->json) {
        if (!options->each)
            json_break_line(&verdict->findings);
        json_open_object(&verdict->findings, NULL);
        json_finding(&verdict->findings, finding);
        json_close_object(&verdict->findings);
    } else if (verdict->shown.by_kind[finding->kind] <
               (options->verbose ? SHOWN_WHEN_VERBOSE : SHOWN_OF_EACH_KIND)) {
        finding_totals_add(&verdict->shown, finding);
        buffer_add_text(entry, "  ");
        finding_describe(entry, finding);
        buffer_add_byte(entry, '\n');
        add_neighbour(entry, "before:", &finding->before);
        add_neighbour(entry, "after:", &finding->after);
        if (options->verbose)
            add_bytes(entry, finding);
    }
    spool_add(&verdict->listing, entry->data, entry->size);
}

static bool is_tolerated(const struct session *session, const struct verdict *verdict) {
    long double missing = session->findings.missing;
    return session->options.max_loss != UNKNOWN && !verdict->has_unmeasured &&
           missing * HUNDRED_PERCENT <=
               session->options.max_loss * (missing + session->tally.samples);
}

static bool take_remark_line(struct span *remarks, struct span *line) {
    return span_split(*remarks, "\n", line, remarks);
}

static void add_doubts(struct session *session) {
    struct buffer *out = &session->output.pending;
    uint64_t doubtful = session->tally.doubtful;
    uint64_t partial = session->tally.partial;
    if (doubtful)
        buffer_printf(out, "%s of the samples %s doubtful: a loss may have made addresses wrong.\n",
                      say_number(doubtful).text, doubtful == 1 ? "is" : "are");
    if (partial)
        buffer_printf(out, "%s of the stacks %s partial: the source left out some frames.\n",
                      say_number(partial).text, partial == 1 ? "is" : "are");
    struct span remarks = buffer_span(&session->remarks);
    for (struct span line; take_remark_line(&remarks, &line);)
        buffer_printf(out, "Note: %.*s.\n", SPAN_FORMAT(line));
}

static void add_loss(struct session *session) {
    const struct finding_totals *findings = &session->findings;
    struct buffer *out = &session->output.pending;
    uint64_t expected = session->tally.samples + findings->missing;
    if (findings->unmeasured && !findings->missing) {
        buffer_printf(out, "%s read; how many are missing is not known\n",
                      say_count(expected, "sample").text);
        return;
    }
    buffer_printf(out, "%s%s of %s missing (%s)", findings->unmeasured ? "At least " : "",
                  say_number(findings->missing).text, say_count(expected, "sample").text,
                  say_share(findings->missing, expected).text);
    if (!findings->unmeasured && finding_totals_may_hide_loss(findings))
        buffer_add_text(out, ", not counting any that were lost without trace");
    buffer_add_byte(out, '\n');
}

static void add_verdict(struct session *session, const struct verdict *verdict, bool from_source) {
    const struct finding_totals *findings = &session->findings;
    struct buffer *out = &session->output.pending;
    text_add_printable(out, span_of(session->input));
    if (!findings->count) {
        buffer_printf(out, ": sound. %s", say_count(session->tally.samples, "sample").text);
        if (session->tally.other_events)
            buffer_printf(out, " and %s",
                          say_count(session->tally.other_events, "other event").text);
        buffer_add_text(out, ", none missing.\n");
        add_doubts(session);
        return;
    }
    buffer_printf(out, ": %s (", say_count(findings->count, "fault").text);
    finding_totals_describe(out, findings);
    buffer_add_text(out, ")\n");
    add_loss(session);
    if (is_tolerated(session, verdict))
        buffer_add_text(out, "That is within --max-loss.\n");
    if (session->input_count > 1)
        buffer_add_text(out, "That is over all the inputs; --each shows the loss of each.\n");
    add_doubts(session);
    if (from_source)
        buffer_add_text(
            out, "Faults that were found in converting have their places in the original.\n");
    buffer_add_byte(out, '\n');
}

static void add_remainder(struct session *session, const struct verdict *verdict) {
    struct finding_totals rest = session->findings;
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        rest.by_kind[kind] -= verdict->shown.by_kind[kind];
    rest.count -= verdict->shown.count;
    rest.unmeasured -= verdict->shown.unmeasured;
    if (!rest.count)
        return;
    struct buffer *out = &session->output.pending;
    buffer_add_text(out, "\nNot shown: ");
    finding_totals_describe(out, &rest);
    buffer_add_text(out, "; --json lists them all.\n");
    if (verdict->largest_missing)
        buffer_printf(out, "The largest loss: %.*s\n",
                      SPAN_FORMAT(buffer_span(&verdict->largest_gap)));
}

static bool print_listing(struct session *session, struct spool *listing) {
    char piece[16 * KIB];
    uint64_t offset = 0;
    for (size_t size; (size = spool_read(listing, offset, piece, sizeof piece)); offset += size) {
        buffer_add(&session->output.pending, piece, size);
        if (!output_drain(&session->output, &session->error))
            return false;
    }
    return spool_check(listing, &session->error);
}

static bool print_json(struct session *session, struct verdict *verdict) {
    struct json json = json_start(&session->output.pending);
    json_open_object(&json, NULL);
    if (session->only_input)
        each_json_input(&json, session->only_input);
    json_number(&json, "samples", session->tally.samples);
    json_number(&json, "missing", session->findings.missing);
    if (session->findings.unmeasured)
        json_number(&json, "unmeasured_gaps", session->findings.unmeasured);
    if (session->tally.doubtful)
        json_number(&json, "doubtful", session->tally.doubtful);
    if (session->tally.partial)
        json_number(&json, "partial", session->tally.partial);
    struct span remarks = buffer_span(&session->remarks);
    if (remarks.size) {
        json_open_list(&json, "notes");
        for (struct span line; take_remark_line(&remarks, &line);)
            json_span(&json, NULL, line);
        json_close_list(&json);
    }
    json_open_list(&json, "findings");
    bool printed = print_listing(session, &verdict->listing);
    json_close_list(&json);
    json_end(&json);
    return printed;
}

static bool print_text(struct session *session, struct verdict *verdict, bool from_source) {
    add_verdict(session, verdict, from_source);
    bool printed = print_listing(session, &verdict->listing);
    add_remainder(session, verdict);
    return printed;
}

static bool check(struct session *session, struct verdict *verdict) {
    bool from_source = false;
    session->trace->options.counts_only = !session->symbols;
    for (const struct batch *batch; (batch = session_read(session));) {
        VECTOR_EACH (finding, &batch->findings) {
            from_source |= finding->inherited && finding->unit != PLACE_NONE;
            take_finding(verdict, &session->options, finding);
        }
    }
    if (!session_close_trace(session))
        return false;
    if (session->options.each && !session->options.json)
        return true;
    return session->options.json ? print_json(session, verdict)
                                 : print_text(session, verdict, from_source);
}

static int validate(struct session *session) {
    struct verdict verdict = {.findings = json_start(&verdict.entry)};
    session->keeps_findings_quiet = true;
    session->keeps_remarks = session->options.json || !session->options.each;
    bool checked = session_open_operands(session) && check(session, &verdict);
    spool_free(&verdict.listing);
    buffer_free(&verdict.entry);
    buffer_free(&verdict.largest_gap);
    bool passes = !session->findings.count || is_tolerated(session, &verdict);
    return checked ? session_finish(session, passes ? EXIT_DONE : EXIT_DONE_BUT) : EXIT_NOT_DONE;
}

static int validate_one(struct session *session, size_t index, void *context) {
    (void)index;
    (void)context;
    return validate(session);
}

static int run(struct session *session) {
    if (session->options.max_loss != UNKNOWN &&
        session->options.max_loss > (uint64_t)HUNDRED_PERCENT) {
        error_set(&session->error, TRACEMILL_USAGE, "--max-loss needs a percentage from 0 to 100");
        return EXIT_NOT_DONE;
    }
    if (!session->options.each)
        return validate(session);
    struct file_list files = {0};
    struct input_list list = {0};
    int status = each_list(session, &files) && session_list_inputs(session, &files, &list)
                     ? each_run(session, &list, validate_one, NULL)
                     : EXIT_NOT_DONE;
    input_list_free(&list);
    file_list_free(&files);
    return status;
}

const struct command validate_command = {
    .name = "validate",
    .operands = "INPUT...",
    .summary = "Say what is missing or damaged, and where",
    .details =
        "The exit status is 1 if anything is. A .tmill file also tells of its source's faults.\n"
        "An input may be a folder, or a zip or tar file. With --each, the status is the worst "
        "one.\n",
    .example = "tracemill validate -v trace.itt",
    .groups = OPTIONS_JSON | OPTIONS_VERBOSE | OPTIONS_INPUT | OPTIONS_SYMBOLS | OPTIONS_EACH |
              OPTIONS_VALIDATE,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
