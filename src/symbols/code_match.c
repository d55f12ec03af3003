#include "symbols/code_match.h"

#include "base/cursor.h"
#include "base/limits.h"

enum {
    MAX_SITES = 1 << 18, /* ample for voting; later sites are still named */
    HALF_BYTES = CODE_BYTES / 2,
    SITES_PER_HALF = 8, /* bytes that more sites share are too common to say anything */
    FILTER_BITS = 24,
    CHECKSUM_FROM = 12,
    CHECKSUM_WORDS = 8,

    /* What it takes to place a file. */
    FEWEST_SUPPORTERS = 3,
    FEWEST_BYTES = CODE_BYTES + HALF_BYTES,
    SUPPORTERS_PER_OBJECTOR = 4,
    SUPPORTERS_TO_EXCUSE = 8, /* a site that backs so strong a rival is no objection */
};

struct half {
    uint64_t bytes;
    uint32_t count;
    uint32_t uses[SITES_PER_HALF]; /* twice the site's place, plus 1 for its second half */
};

bool e32_has_signature(struct span file) {
    enum { SIGNATURE_AT = 0x10 };
    return span_starts(span_after(file, SIGNATURE_AT), "EPOC") && memchr(file.data, 0, file.size);
}

struct span e32_code(struct span file) {
    enum { COMPRESSION_AT = 0x1c, SIZE_AT = 0x30, OFFSET_AT = 0x64 };
    enum { EKA1_HEADER_BYTES = 0x7c };
    if (file.size < EKA1_HEADER_BYTES || !e32_has_signature(file))
        return span_of("");
    uint32_t offset = load_le32(file.data + OFFSET_AT);
    if (offset > EKA1_HEADER_BYTES && load_le32(file.data + COMPRESSION_AT))
        return span_of("");
    return span_first(span_after(file, offset), load_le32(file.data + SIZE_AT));
}

void matcher_add_site(struct code_matcher *matcher, const struct code_site *site) {
    if (pool_count(&matcher->sites) < MAX_SITES)
        pool_add(&matcher->sites, site, sizeof *site, 0);
}

static int compare_sites(const void *left, const void *right) {
    const struct code_site *a = left;
    const struct code_site *b = right;
    return a->pc != b->pc ? COMPARE(a->pc, b->pc) : memcmp(a, b, sizeof *a);
}

static int compare_numbers(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t filter_bit(uint64_t bytes) {
    return (size_t)(bytes * 0x9e3779b97f4a7c15U >> (64 - FILTER_BITS));
}

static void build_index(struct code_matcher *matcher) {
    matcher->filter = memory_new(1, (1 << FILTER_BITS) / 8);
    for (size_t id = 1; id <= pool_count(&matcher->sites); id++)
        VECTOR_PUSH(&matcher->sorted, *(struct code_site *)pool_at(&matcher->sites, id));
    VECTOR_SORT(&matcher->sorted, compare_sites);
    for (uint32_t use = 0; matcher->filter && use < 2 * matcher->sorted.count; use++) {
        uint64_t bytes = 0;
        memcpy(&bytes, matcher->sorted.items[use / 2].code + (size_t)(use % 2) * HALF_BYTES,
               HALF_BYTES);
        struct half *half = POOL_ENTRY(&matcher->halves, struct half, bytes);
        if (half && half->count++ < SITES_PER_HALF)
            half->uses[half->count - 1] = use;
        matcher->filter[filter_bit(bytes) / 8] |= (uint8_t)(1 << filter_bit(bytes) % 8);
    }
}

/* Relocation changes whole words, so one word may differ, or else any two bytes. */
static bool agrees(struct span code, uint64_t offset, const struct code_site *site) {
    struct span there = span_first(span_after(code, (size_t)MIN(offset, code.size)), CODE_BYTES);
    size_t differing = 0;
    uint64_t first_word = 0;
    uint64_t last_word = 0;
    for (size_t i = 0; i < there.size; i++) {
        if ((uint8_t)there.data[i] == site->code[i])
            continue;
        last_word = (offset + i) / 4;
        if (!differing++)
            first_word = last_word;
    }
    return 2 * differing < there.size && (differing <= 2 || first_word == last_word);
}

static bool checksum_agrees(struct span code, uint64_t offset, const struct code_site *site) {
    struct cursor words = cursor_over(span_after(code, (size_t)offset + CHECKSUM_FROM));
    uint64_t checksum = 0;
    for (size_t i = 0; i < CHECKSUM_WORDS; i++)
        checksum ^= cursor_little_endian(&words, 4);
    return !words.failed && checksum == site->checksum;
}

static size_t first_site_from(const struct code_matcher *matcher, uint64_t address) {
    size_t low = 0;
    for (size_t high = matcher->sorted.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (matcher->sorted.items[middle].pc < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Samples in one tight loop see the same bytes, and are not separate evidence. */
static bool gather_supporters(const struct code_matcher *matcher, struct span code,
                              struct code_placement *placement) {
    uint64_t bytes = 0;
    uint64_t seen_to = 0;
    size_t end = first_site_from(matcher, placement->base + code.size);
    for (size_t i = first_site_from(matcher, placement->base); i < end; i++) {
        const struct code_site *site = &matcher->sorted.items[i];
        if (!agrees(code, site->pc - placement->base, site))
            continue;
        VECTOR_PUSH(&placement->supporters, (uint32_t)i);
        bytes += (uint64_t)site->pc + CODE_BYTES - MAX(seen_to, site->pc);
        seen_to = (uint64_t)site->pc + CODE_BYTES;
    }
    /* One that most sites object to could not be accepted, however many rivals excuse them. */
    size_t inside = end - first_site_from(matcher, placement->base);
    return placement->supporters.count >= FEWEST_SUPPORTERS && bytes >= FEWEST_BYTES &&
           16 * placement->supporters.count >= inside;
}

void matcher_offer(struct code_matcher *matcher, struct span code, const void *owner,
                   size_t module) {
    if (!matcher->filter)
        build_index(matcher);
    VECTOR(uint64_t) votes = {0};
    for (size_t at = 0; matcher->filter && at + HALF_BYTES <= code.size; at += 2) {
        uint64_t bytes = 0;
        memcpy(&bytes, code.data + at, HALF_BYTES);
        bool maybe = matcher->filter[filter_bit(bytes) / 8] >> filter_bit(bytes) % 8 & 1;
        const struct half *half = maybe ? pool_find(&matcher->halves, &bytes, sizeof bytes) : NULL;
        for (size_t i = 0; half && half->count <= SITES_PER_HALF && i < half->count; i++) {
            const struct code_site *site = &matcher->sorted.items[half->uses[i] / 2];
            uint64_t offset = at - (size_t)(half->uses[i] % 2) * HALF_BYTES;
            if (offset <= site->pc && agrees(code, offset, site))
                VECTOR_PUSH(&votes, site->pc - offset);
        }
    }
    VECTOR_SORT(&votes, compare_numbers);
    for (size_t first = 0, next = 0; first < votes.count; first = next) {
        while (next < votes.count && votes.items[next] == votes.items[first])
            next++;
        struct code_placement placement = {
            .owner = owner, .module = module, .base = votes.items[first]};
        if (next - first >= FEWEST_SUPPORTERS && gather_supporters(matcher, code, &placement) &&
            VECTOR_RESERVE(&matcher->placements, matcher->placements.count + 1)) {
            buffer_add_span(&placement.code, code);
            matcher->placements.items[matcher->placements.count++] = placement;
        } else {
            VECTOR_FREE(&placement.supporters);
        }
    }
    VECTOR_FREE(&votes);
}

/* `strongest` is, for each site, the most supporters that any placement it backs has. */
static bool is_convincing(const struct code_matcher *matcher,
                          const struct code_placement *placement, const size_t *strongest) {
    size_t supporters = placement->supporters.count;
    size_t own = 0; /* supporters that no stronger rival explains */
    size_t objectors = 0;
    size_t next = 0;
    size_t end = first_site_from(matcher, placement->base + placement->code.size);
    for (size_t i = first_site_from(matcher, placement->base); i < end; i++) {
        bool supports = next < supporters && placement->supporters.items[next] == i;
        next += supports;
        own += supports && strongest[i] == supporters;
        objectors += !supports && strongest[i] < SUPPORTERS_TO_EXCUSE;
    }
    return own >= FEWEST_SUPPORTERS && objectors * SUPPORTERS_PER_OBJECTOR <= own;
}

void matcher_decide(struct code_matcher *matcher) {
    size_t *strongest = memory_new(matcher->sorted.count, sizeof *strongest);
    if (!strongest)
        return;
    VECTOR_EACH (placement, &matcher->placements) {
        VECTOR_EACH (site, &placement->supporters)
            strongest[*site] = MAX(strongest[*site], placement->supporters.count);
    }
    VECTOR_EACH (placement, &matcher->placements)
        placement->accepted = is_convincing(matcher, placement, strongest);
    free(strongest);
}

const struct code_placement *matcher_find(const struct code_matcher *matcher,
                                          const struct code_site *site) {
    const struct code_placement *best = NULL;
    bool best_is_exact = false;
    bool ambiguous = false;
    VECTOR_EACH (placement, &matcher->placements) {
        struct span code = buffer_span(&placement->code);
        uint64_t offset = site->pc - placement->base;
        if (!placement->accepted || offset >= code.size || !agrees(code, offset, site))
            continue;
        bool exact = checksum_agrees(code, offset, site);
        if (!best || exact > best_is_exact) {
            best = placement;
            best_is_exact = exact;
            ambiguous = false;
        } else if (exact == best_is_exact) {
            ambiguous |= placement->module != best->module || placement->base != best->base;
        }
    }
    return ambiguous ? NULL : best;
}

void matcher_free(struct code_matcher *matcher) {
    VECTOR_EACH (placement, &matcher->placements) {
        buffer_free(&placement->code);
        VECTOR_FREE(&placement->supporters);
    }
    VECTOR_FREE(&matcher->placements);
    VECTOR_FREE(&matcher->sorted);
    pool_free(&matcher->sites);
    pool_free(&matcher->halves);
    free(matcher->filter);
}
