/* Frames and stacks. The writer has made them distinct, so they need no hashing here. */
#include "tmill/table_decoder.h"

static uint64_t take_difference(struct decoder *decoder, enum column column) {
    return unzigzag(decoder_take(decoder, column, UINT64_MAX));
}

static uint64_t take_place_in_region(struct decoder *decoder) {
    size_t region = (size_t)decoder_take(decoder, COLUMN_FRAME_REGION, WHOLE_PLACE);
    if (region == WHOLE_PLACE) {
        struct cursor *column = &decoder->columns[COLUMN_FRAME_WHOLE_PLACE];
        uint64_t place = cursor_little_endian(column, sizeof place);
        decoder->malformed |= column->failed;
        return place;
    }
    uint64_t place =
        decoder->places.recent[region] + take_difference(decoder, COLUMN_FRAME_ADDRESS);
    places_note_recent(&decoder->places, region, place);
    return place;
}

static void take_place(struct decoder *decoder, struct frame *frame) {
    struct places *places = &decoder->places;
    if (decoder->version == 1) {
        frame->address = places->recent[0] += take_difference(decoder, COLUMN_FRAME_ADDRESS);
        return;
    }
    uint64_t base = 0;
    enum column column = places_predict(places, frame, &base);
    frame->address = column == COLUMN_FRAME_ADDRESS ? take_place_in_region(decoder)
                                                    : base + take_difference(decoder, column);
    places_note(places, frame);
}

static const struct frame *read_frame(struct decoder *decoder, enum column flags) {
    bool is_v1 = decoder->version == 1;
    uint64_t fields = decoder_take(decoder, flags, is_v1 ? V1_FRAME_FLAGS : UNKNOWN);
    struct frame frame = {.flags = fields & FRAME_FIELD_FLAGS};
    frame.flags |= fields & FRAME_FIELD_LOOSE_LINE ? FRAME_LOOSE_LINE : 0;
    frame.flags |= fields & FRAME_FIELD_STRAY ? (uint8_t)FRAME_STRAY : 0U;
    decoder->malformed |= fields & FRAME_HAS_ADDRESS && fields & FRAME_HAS_OFFSET;
    if (is_v1 || fields & FRAME_FIELD_FUNCTION)
        frame.function = decoder_take_link(decoder, COLUMN_FRAME_FUNCTION, TABLE_STRINGS);
    if (is_v1)
        frame.mapping = tables_unplaced(
            decoder->tables,
            decoder_v1_module(decoder,
                              decoder_take_link(decoder, COLUMN_V1_FRAME_MODULE, TABLE_STRINGS)));
    if (fields & FRAME_FIELD_MAPPING)
        frame.mapping = decoder_take_link(decoder, COLUMN_FRAME_MAPPING, TABLE_MAPPINGS);
    if (is_v1 || fields & FRAME_FIELD_SOURCE) {
        frame.file = decoder_take_link(decoder, COLUMN_FRAME_FILE, TABLE_STRINGS);
        frame.line = (uint32_t)decoder_take(decoder, COLUMN_FRAME_LINE, UINT32_MAX);
    }
    if (fields & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET))
        take_place(decoder, &frame);
    if (fields & FRAME_FIELD_HOMONYM)
        frame.homonym = (uint16_t)decoder_take(decoder, COLUMN_FRAME_HOMONYM, UINT16_MAX);
    return decoder_define(decoder, TABLE_FRAMES,
                          pool_append(&decoder->tables->frames, &frame, sizeof frame, 0));
}

static const struct stack *define_stack(struct decoder *decoder, const struct frame *frame,
                                        const struct stack *caller) {
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    decoder->is_too_deep |= stack.depth > MAX_STACK_DEPTH;
    return decoder_define(decoder, TABLE_STACKS,
                          frame ? pool_append(&decoder->tables->stacks, &stack, sizeof stack, 0)
                                : NULL);
}

void decoder_read_v1_stacks(struct decoder *decoder) {
    while (decoder_has_more(decoder, COLUMN_FRAME_FLAGS))
        read_frame(decoder, COLUMN_FRAME_FLAGS);
    while (decoder_has_more(decoder, COLUMN_V1_STACK_CALLER)) {
        size_t count = decoder->entries[TABLE_STACKS].count;
        uint64_t distance = decoder_take(decoder, COLUMN_V1_STACK_CALLER, count);
        define_stack(decoder, decoder_take_link(decoder, COLUMN_V1_STACK_FRAME, TABLE_FRAMES),
                     distance ? decoder->entries[TABLE_STACKS].items[count - distance] : NULL);
    }
}

static const void *take_numbered(struct decoder *decoder, enum column column, enum table table) {
    return decoder_entry(decoder, table, decoder_take(decoder, column, UINT32_MAX));
}

/* Returns the frame that the steps go on from. If it is NULL, they have ended in `known`. */
static const struct frame *take_step(struct decoder *decoder, const struct frame *callee,
                                     const struct stack **known) {
    struct step_columns columns = step_columns(callee);
    size_t step = (size_t)decoder_take(decoder, columns.step, LAST_STEP);
    if (step == STEP_TO_NONE)
        return NULL;
    const struct frame **usual = callee ? history_usual_caller(&decoder->history, callee) : NULL;
    const struct frame *frame = usual ? *usual : NULL;
    if (step == STEP_TO_NUMBER) {
        *known = take_numbered(decoder, COLUMN_STEP_STACK, TABLE_STACKS);
        frame = *known ? (*known)->frame : NULL;
    } else {
        size_t source = (step - STEP_TO_FRAME) % FRAME_SOURCES;
        size_t rank = (step - STEP_TO_FRAME) / FRAME_SOURCES;
        if (source == FRAME_IS_NEW)
            frame = read_frame(decoder, columns.frame_flags);
        else if (source == FRAME_BY_NUMBER)
            frame = take_numbered(decoder, columns.frame, TABLE_FRAMES);
        *known = frame && rank ? history_at(&decoder->history, frame, rank) : NULL;
        decoder->malformed |= !frame || (rank && !*known);
    }
    if (usual)
        *usual = frame;
    return *known ? NULL : frame;
}

const struct stack *decoder_take_stack(struct decoder *decoder) {
    const struct stack *stack = NULL;
    decoder->path.count = 0;
    for (const struct frame *frame = NULL;
         decoder_is_sound(decoder) && (frame = take_step(decoder, frame, &stack));) {
        VECTOR_PUSH(&decoder->path, frame);
        decoder->is_too_deep |= decoder->path.count > MAX_STACK_DEPTH;
    }
    if (stack)
        history_use(&decoder->history, stack);
    while (decoder->path.count && decoder_is_sound(decoder)) {
        stack = define_stack(decoder, decoder->path.items[--decoder->path.count], stack);
        if (stack)
            history_use(&decoder->history, stack);
    }
    return stack;
}
