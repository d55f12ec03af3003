/*
 * From the kernel's records, in order of time, to events. It knows no file, so a file's reader and
 * a recorder can both feed it.
 */
#pragma once

#include "model/source.h"
#include "readers/modules/loaded_code.h"
#include "readers/perf/strays.h"
#include "readers/perf/values.h"
#include "readers/perf_data/group.h"
#include "readers/perf_data/sample.h"

struct perf_losses {
    uint64_t reported;     /* by records that the kernel wrote when it had room again */
    uint64_t total;        /* that perf read from the kernel at the end */
    struct finding last;   /* the place of the last such total */
    struct pool throttled; /* since when each event has been */
    uint64_t throttlings, throttled_ns;
};

/* Set the first three members, and those of `code`. Add all events before any of their records. */
struct perf_decoder {
    struct batch *batch;
    const struct read_hints *hints;
    char machine[32]; /* as uname gives it, or empty */

    struct perf_events events;
    struct loaded_code code;

    struct pool tasks, texts, builds;
    struct task *recent_tasks[32]; /* by the low bits of their ids */
    struct cache threads;
    struct perf_losses losses;
    struct stray_count strays;

    struct perf_values values;
    size_t declared_events;
    struct cache quantities;
    struct pool counts;  /* the last that were read of each counter */
    struct pool waiting; /* samples whose user frames are still to come, by thread */

    unwound_stack addresses, unwound; /* of one sample */
    struct sample_group group;
};

/* Says which build a path was. It serves the mappings that do not say so themselves. */
void perf_decoder_add_build(struct perf_decoder *decoder, struct span path, struct span build_id);

/* Once they are all known, starts to read the symbols of those builds. */
void perf_decoder_read_ahead(struct perf_decoder *decoder);

/* Takes any record, and ignores those that it has no use for. */
void perf_decode(struct perf_decoder *decoder, const struct perf_record *record);

/* Adds the samples that it holds back. Call it before the batch is handed on. */
void perf_decoder_flush(struct perf_decoder *decoder);

/* After the last record. */
void perf_decoder_finish(struct perf_decoder *decoder);

/* How many threads, files and counters it remembers. */
size_t perf_decoder_size(const struct perf_decoder *decoder);

void perf_decoder_free(struct perf_decoder *decoder);

/* The rest is for its parts. */

struct finding perf_finding(enum finding_kind kind, const struct perf_record *record);
void perf_report(struct perf_decoder *decoder, struct finding finding, const char *format, ...)
    PRINTF_LIKE(3);

/* tasks.c. Like the others, these are false for a record that is too short. */
bool perf_take_name(struct perf_decoder *decoder, const struct perf_record *record,
                    uint64_t time_ns);
bool perf_take_fork(struct perf_decoder *decoder, const struct perf_record *record,
                    uint64_t time_ns);
const struct thread *perf_thread_of(struct perf_decoder *decoder, uint64_t pid, uint64_t tid);

/* mappings.c */
bool perf_take_mapping(struct perf_decoder *decoder, const struct perf_record *record,
                       uint64_t time_ns);
bool perf_take_kernel_symbol(struct perf_decoder *decoder, const struct perf_record *record,
                             uint64_t time_ns);

/* losses.c */
bool perf_take_loss(struct perf_decoder *decoder, const struct perf_record *record,
                    const struct perf_event *event, uint64_t time_ns);
bool perf_take_throttling(struct perf_decoder *decoder, const struct perf_record *record);
void perf_finish_losses(struct perf_decoder *decoder);

/* samples.c */
bool perf_take_sample(struct perf_decoder *decoder, const struct perf_record *record,
                      const struct perf_event *event);
bool perf_take_deferred_chain(struct perf_decoder *decoder, const struct perf_record *record,
                              const struct perf_event *event);
void perf_finish_samples(struct perf_decoder *decoder);
void perf_free_samples(struct perf_decoder *decoder);

/* stacks.c */

/* Whether the chain ends in a promise of user frames, which will come under that cookie. */
bool perf_chain_is_deferred(struct fields chain, uint64_t *cookie);

/* Fills `addresses`, and says if that is all. `deferred` has the user frames, or is NULL. */
bool perf_find_stack(struct perf_decoder *decoder, const struct perf_sample *sample,
                     const struct fields *deferred);
