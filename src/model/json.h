/* The parts of the model that more than one JSON output holds. docs/json.md lists the keys. */
#pragma once

#include "base/text.h"
#include "model/finding.h"

/* Each of these adds members with a comma before each, and leaves out what is unknown. */
void json_add_number(struct buffer *out, const char *key, uint64_t value);
void json_add_address(struct buffer *out, const char *key, uint64_t value);
void json_add_thread(struct buffer *out, const struct thread *thread);
void json_add_frame(struct buffer *out, const struct frame *frame);
void json_add_finding(struct buffer *out, const struct finding *finding);

/* Makes an object of the members that were added since the buffer had the size `start`. */
void json_wrap(struct buffer *out, size_t start);

/* Adds a comma, unless this is the first item of a list or an object. */
void json_separate(struct buffer *out);

/* Adds `,"frames":[...]`, innermost first. */
void json_add_stack(struct buffer *out, const struct stack *stack);
