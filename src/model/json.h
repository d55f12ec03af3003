/* The parts of the model that more than one JSON output holds. docs/json.md lists the keys. */
#pragma once

#include "base/json.h"
#include "model/finding.h"

/* Each of these adds members to the open object, and leaves out what is unknown. */
void json_thread(struct json *json, const struct thread *thread);
void json_wait(struct json *json, const struct wait *wait);
void json_frame(struct json *json, const struct frame *frame);
void json_finding(struct json *json, const struct finding *finding);

/* Adds the member "frames", innermost first. */
void json_stack(struct json *json, const struct stack *stack);
