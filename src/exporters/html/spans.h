/*
 * When each row of the page had its weight. That is exact if it fits, and otherwise summed in
 * buckets of time, whose width is the page's `grain`.
 */
#pragma once

#include "exporters/html/axis.h"
#include "exporters/html/page_rows.h"

/* Adds the members "spans" and "grain", in about `room` bytes. */
bool json_spans(struct json *json, struct page_rows *page, struct axis *axis, size_t room,
                tracemill_error *error);
