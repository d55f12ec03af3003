/*
 * What the page knows of a call table, apart from time: its lanes, call tree and source lines, and
 * rows that join them. What is too light to fit is lumped together, so its size has a bound.
 */
#pragma once

#include "exporters/html/page_waits.h"

/* One thread of one input; in a comparison, one side. */
struct lane {
    struct lane_key {
        const struct thread *thread;
        uintptr_t input;
    } key;
    uint64_t weight, busy_weight;
    uint32_t place;
};

enum row_state { ROW_RUNNING_OR_UNKNOWN, ROW_QUEUED, ROW_WAITING };

/* Its number, from 0, is its pool_id() less 1. */
struct page_row {
    uint32_t lane;
    uint32_t node, line; /* places from 1, or 0 for the root and for none */
    uint16_t is_lumped;  /* it stands for calls from that node that were too light to keep */
    uint16_t is_idle;
    uint16_t state;
    uint16_t wait; /* its place from 1, or 0 */
};

/* Zeroed, they are empty. */
struct page_rows {
    const struct call_tree *tree;
    uint32_t first_row_after; /* in a comparison, that of the second side; otherwise 0 */
    struct pool lane_set, line_set, rows;
    struct ranking lanes, lines; /* those that are kept */
    id_list nodes;               /* likewise. A parent is before its children */
    struct page_waits waits;
    struct memo node_places, row_of;
    struct pair_table
        functions; /* of the tree, as the page numbers them; set by json_page_rows() */
};

/* The first two members must be set. */
void page_rows_build(struct page_rows *page);

/* NULL for a row of the call table that is not shown. */
static inline const struct page_row *page_row_of(const struct page_rows *page, uint32_t row) {
    uint32_t id = MEMO_GET(&page->row_of, uint32_t, row);
    return id ? pool_at(&page->rows, id) : NULL;
}

void json_page_rows(struct json *json, struct page_rows *page);
void page_rows_free(struct page_rows *page);
