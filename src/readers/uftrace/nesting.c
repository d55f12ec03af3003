#include "readers/uftrace/nesting.h"

#include <inttypes.h>

enum call_effect call_effect_of(struct span function) {
    static const char *const forks[] = {"fork",   "vfork",   "_Fork", "clone",
                                        "daemon", "forkpty", NULL};
    static const char *const exits[] = {"exit",         "_exit",     "_Exit", "quick_exit",
                                        "pthread_exit", "thrd_exit", NULL};
    static const char *const execs[] = {"execl",  "execle",  "execlp",  "execv",    "execve",
                                        "execvp", "execvpe", "fexecve", "execveat", NULL};
    return span_is_any(function, forks)   ? EFFECT_FORKS
           : span_is_any(function, exits) ? EFFECT_ENDS_THREAD
           : span_is_any(function, execs) ? EFFECT_EXECUTES
                                          : EFFECT_NONE;
}

static struct finding at_place(const struct nesting *nesting, enum finding_kind kind,
                               uint64_t place, uint64_t time_ns) {
    struct finding finding = {
        .kind = kind, .unit = nesting->unit, .place = place, .input = nesting->file};
    return finding_in_thread(finding_during(finding, time_ns, 0),
                             &(struct thread){.pid = nesting->pid, .tid = nesting->tid});
}

static void report_unbalanced(const struct nesting *nesting, struct reader *reader,
                              const struct call_record *call, uint64_t skipped) {
    struct finding finding = at_place(nesting, FINDING_UNBALANCED, call->place, call->time_ns);
    struct span name = span_first(call->function, 200);
    if (skipped)
        reader_report(reader, finding, "the %s of %.*s skips %s", call->is_entry ? "entry" : "exit",
                      SPAN_FORMAT(name), say_count(skipped, "open call").text);
    else
        reader_report(reader, finding, "the exit of %.*s has no entry", SPAN_FORMAT(name));
}

/* Closes the calls at the record's depth and below. */
static void close_calls(struct nesting *nesting, struct reader *reader,
                        const struct call_record *call) {
    const struct open_call *open = VECTOR_LAST(&nesting->open_calls);
    if (open && open->effect == EFFECT_EXECUTES && call->is_entry && !call->depth)
        nesting->open_calls.count = 0; /* the new program starts */
    uint64_t skipped = 0;
    bool is_matched = call->is_entry;
    while ((open = VECTOR_LAST(&nesting->open_calls)) && open->depth >= call->depth) {
        bool is_its_entry =
            !call->is_entry && open->depth == call->depth && open->address == call->address;
        is_matched |= is_its_entry;
        skipped += !is_its_entry;
        nesting->open_calls.count--;
    }
    if (!nesting->has_calls && !call->is_entry && call->effect == EFFECT_FORKS)
        nesting->inherited = call->depth + 1;
    is_matched |= call->depth < nesting->inherited;
    nesting->inherited = MIN(nesting->inherited, call->depth);
    nesting->has_calls = true;
    if (skipped || !is_matched)
        report_unbalanced(nesting, reader, call, skipped);
}

bool nesting_take(struct nesting *nesting, struct reader *reader, const struct call_record *call) {
    if (call->time_ns < nesting->time_ns)
        reader_report(reader, at_place(nesting, FINDING_BACKWARDS, call->place, call->time_ns),
                      "%s s follows %s s in one thread", say_seconds(call->time_ns).text,
                      say_seconds(nesting->time_ns).text);
    nesting->time_ns = call->time_ns;
    close_calls(nesting, reader, call);
    if (call->is_entry)
        VECTOR_PUSH(&nesting->open_calls,
                    (struct open_call){call->depth, call->address, call->place, call->effect});
    return nesting->open_calls.count <= MAX_STACK_DEPTH ||
           reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
}

void nesting_end(const struct nesting *nesting, struct reader *reader, const char *source) {
    const struct open_call *innermost = VECTOR_LAST(&nesting->open_calls);
    if (!innermost || innermost->effect == EFFECT_ENDS_THREAD ||
        innermost->effect == EFFECT_EXECUTES)
        return;
    reader_report(reader, at_place(nesting, FINDING_UNBALANCED, innermost->place, nesting->time_ns),
                  "the %s ends with %s of thread %" PRIu64 "; this is the innermost", source,
                  say_count(nesting->open_calls.count, "open call").text, nesting->tid);
}

void nesting_free(struct nesting *nesting) {
    VECTOR_FREE(&nesting->open_calls);
}
