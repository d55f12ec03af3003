/* What the page's rows wait for, and who holds it. Only the heaviest waits are kept. */
#pragma once

#include "analysis/waits.h"

struct page_rows;

/* Zeroed, they are none. */
struct page_waits {
    struct waits analysis;
    struct pool all;
    struct ranking kept; /* its count may be lowered */
};

void page_waits_choose(struct page_waits *waits, const struct call_tree *tree);

/* For a row of the call table, the place of its wait from 1, or 0 if none is kept. */
uint32_t page_wait_place(struct page_waits *waits, uint32_t row);

/* Adds the member "waits". A holder's row is the page's. */
void json_page_waits(struct json *json, struct page_waits *waits, const struct page_rows *page);

void page_waits_free(struct page_waits *waits);
