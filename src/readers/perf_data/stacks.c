/* A sample's stack: the kernel's chain, and for user code its chain, its branches or its memory. */
#include "readers/perf_data/decoder.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { USUAL_DEEPEST_CHAIN = 127, OLDEST_DEEPEST_CHAIN = 255, DEEPEST_UNWOUND = 1 << 14 };

struct walk {
    struct perf_decoder *decoder;
    const struct perf_sample *sample;
    unsigned mode;          /* of the frames that are being added */
    size_t first_of_mode;   /* the index of the first of them */
    size_t kernel_frames;   /* which come first */
    uint64_t stack_address; /* of the copy */
    bool is_partial;
};

bool perf_chain_is_deferred(struct fields chain, uint64_t *cookie) {
    fields_part(&chain, fields_left(&chain) / sizeof(uint64_t) - 2, sizeof(uint64_t));
    bool is_deferred = fields_u64(&chain) == CONTEXT_USER_DEFERRED;
    *cookie = fields_u64(&chain);
    return is_deferred;
}

static void enter_mode(struct walk *walk, unsigned mode) {
    walk->first_of_mode = mode == walk->mode ? walk->first_of_mode : walk->decoder->addresses.count;
    walk->mode = mode;
}

/* Nothing is known of the code of a guest, or of a hypervisor. */
static void add_address(struct walk *walk, uint64_t address, enum unwound_kind kind) {
    struct perf_decoder *decoder = walk->decoder;
    uint64_t pid = walk->mode == PERF_RECORD_MISC_KERNEL ? UNKNOWN : walk->sample->pid;
    bool is_ours = walk->mode == PERF_RECORD_MISC_KERNEL ||
                   (walk->mode <= PERF_RECORD_MISC_USER && pid != UNKNOWN);
    const struct recorded_code *code =
        is_ours && !decoder->hints->counts_only
            ? loaded_code_find(&decoder->code, pid, address - (kind == UNWOUND_RETURN))
            : NULL;
    VECTOR_PUSH(&decoder->addresses,
                (struct unwound_frame){address, code ? &code->unwind : NULL, kind});
    if (walk->mode == PERF_RECORD_MISC_KERNEL)
        walk->kernel_frames = decoder->addresses.count;
}

static unsigned mode_after(uint64_t marker) {
    return marker == PERF_CONTEXT_KERNEL       ? PERF_RECORD_MISC_KERNEL
           : marker == PERF_CONTEXT_USER       ? PERF_RECORD_MISC_USER
           : marker == PERF_CONTEXT_HV         ? PERF_RECORD_MISC_HYPERVISOR
           : marker == PERF_CONTEXT_GUEST_USER ? PERF_RECORD_MISC_GUEST_USER
                                               : PERF_RECORD_MISC_GUEST_KERNEL;
}

/* Up to Linux 4.6, markers counted towards the limit. */
static bool is_at_limit(const struct perf_event *event, size_t frames, size_t words) {
    if (event->deepest_chain)
        return frames >= event->deepest_chain;
    return frames == USUAL_DEEPEST_CHAIN || words == OLDEST_DEEPEST_CHAIN ||
           (words == USUAL_DEEPEST_CHAIN && event->attribute_bytes < PERF_ATTR_SIZE_VER5);
}

/* The sample's own address is there already. It may be more exact than the chain's first. */
static void add_chain(struct walk *walk, struct fields chain, size_t most_of_user) {
    const unwound_stack *addresses = &walk->decoder->addresses;
    size_t words = fields_left(&chain) / sizeof(uint64_t);
    size_t frames = 0;
    size_t of_user = 0;
    while (fields_left(&chain)) {
        uint64_t word = fields_u64(&chain);
        if (word == CONTEXT_USER_DEFERRED)
            break;
        if (word >= PERF_CONTEXT_MAX) {
            enter_mode(walk, mode_after(word));
            continue;
        }
        bool is_given = !frames++ && !walk->first_of_mode && addresses->count == 1;
        bool is_wanted = walk->mode != PERF_RECORD_MISC_USER || of_user++ < most_of_user;
        if (!is_given && is_wanted)
            add_address(walk, word,
                        addresses->count > walk->first_of_mode ? UNWOUND_RETURN
                                                               : UNWOUND_INTERRUPTED);
    }
    walk->is_partial |= most_of_user == SIZE_MAX && is_at_limit(walk->sample->event, frames, words);
}

/* The processor's record of the calls that have not returned. Each has the call's own address. */
static void add_branches(struct walk *walk) {
    enter_mode(walk, PERF_RECORD_MISC_USER);
    for (struct fields branches = walk->sample->branches; fields_left(&branches);) {
        struct fields branch = fields_part(&branches, 1, BRANCH_BYTES);
        add_address(walk, fields_u64(&branch), UNWOUND_INTERRUPTED);
    }
}

static bool read_copy(void *context, uint64_t address, void *into, size_t size) {
    const struct walk *walk = context;
    struct span copy = walk->sample->stack;
    uint64_t at = address - walk->stack_address;
    if (at > copy.size || size > copy.size - at)
        return false;
    memcpy(into, copy.data + at, size);
    return true;
}

static const struct unwind_code *find_code(void *context, uint64_t address, bool is_certain) {
    const struct walk *walk = context;
    (void)is_certain;
    return loaded_code_find_rules(&walk->decoder->code, walk->sample->pid, address);
}

static void add_unwound(struct walk *walk) {
    struct perf_decoder *decoder = walk->decoder;
    const struct perf_sample *sample = walk->sample;
    uint64_t mask = sample->event->register_mask;
    const struct architecture *row = architecture_of_perf(span_of(decoder->machine), mask);
    unsigned word_bytes = sample->register_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    struct registers registers = {0};
    if (row && row->word_bytes == word_bytes && !sample->chain.is_big_endian &&
        sample->pid != UNKNOWN)
        registers = registers_from_perf(row, mask, sample->registers);
    walk->is_partial =
        !row || !registers_have(&registers, row->pc) || !registers_have(&registers, row->sp);
    if (walk->is_partial)
        return;
    walk->stack_address = registers.values[row->sp];
    struct unwind_source source = {row, walk, read_copy, .find_code = find_code};
    walk->is_partial =
        unwind(&source, &registers, DEEPEST_UNWOUND, &decoder->unwound).end != STACK_IS_WHOLE;
    decoder->addresses.count = walk->kernel_frames;
    VECTOR_EACH (frame, &decoder->unwound)
        VECTOR_PUSH(&decoder->addresses, *frame);
}

static void find_addresses(struct walk *walk, const struct fields *deferred) {
    const struct perf_sample *sample = walk->sample;
    const struct perf_event *event = sample->event;
    bool has_copy = event->sample_type & PERF_SAMPLE_STACK_USER && sample->register_abi &&
                    sample->mode <= PERF_RECORD_MISC_USER;
    bool has_calls =
        fields_left(&sample->branches) && event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    uint64_t cookie = 0;
    if (sample->ip != UNKNOWN)
        add_address(walk, sample->ip, UNWOUND_INTERRUPTED);
    add_chain(walk, sample->chain, has_copy || has_calls ? 1 : SIZE_MAX);
    if (has_copy) {
        add_unwound(walk);
    } else if (has_calls) {
        add_branches(walk);
    } else if (deferred) {
        enter_mode(walk, PERF_RECORD_MISC_USER);
        add_chain(walk, *deferred, SIZE_MAX);
    } else {
        walk->is_partial |= perf_chain_is_deferred(sample->chain, &cookie);
    }
}

/* The kernel's place may be secret, or it may run code that no record tells of. */
static void mark_unmapped(struct perf_decoder *decoder, size_t kernel_frames) {
    bool knows_code = false; /* a frame is in the process's, so its mappings were recorded */
    bool has_strays = false;
    for (size_t i = 0; i < decoder->addresses.count; i++) {
        struct unwound_frame *frame = &decoder->addresses.items[i];
        if (!frame->code && i < kernel_frames)
            frame->kind = UNWOUND_IN_KERNEL;
        else if (!frame->code && knows_code && frame->kind == UNWOUND_RETURN)
            frame->kind = UNWOUND_STRAY;
        knows_code |= frame->code && i >= kernel_frames;
        has_strays |= frame->kind == UNWOUND_STRAY;
    }
    strays_count(&decoder->strays, has_strays);
}

bool perf_find_stack(struct perf_decoder *decoder, const struct perf_sample *sample,
                     const struct fields *deferred) {
    struct walk walk = {.decoder = decoder, .sample = sample, .mode = sample->mode};
    decoder->addresses.count = 0;
    find_addresses(&walk, deferred);
    if (decoder->hints->counts_only)
        decoder->addresses.count = 0;
    else
        mark_unmapped(decoder, walk.kernel_frames);
    return !walk.is_partial;
}
