/*
 * What the page knows of a profile, apart from time: its lanes, call tree and source lines, and
 * rows that join them. What is too light to fit is lumped together, so its size has a bound.
 */
#pragma once

#include "analysis/functions.h"

/* One thread of one input. */
struct lane {
    struct lane_key {
        const struct thread *thread;
        uintptr_t input;
    } key;
    uint64_t weight, busy_weight;
    uint32_t place;
};

/* Its number, from 0, is its pool_id() less 1. */
struct scene_row {
    uint32_t lane;
    uint32_t node, line; /* places from 1, or 0 for the root and for none */
    uint16_t is_lumped;  /* it stands for calls from that node that were too light to keep */
    uint16_t is_idle;
};

/* A zeroed scene is empty. */
struct scene {
    struct function_table *table;
    struct pool lane_set, line_set, rows;
    struct ranking lanes, nodes, lines; /* those that are kept; a parent is before its children */
    struct memo node_places, row_of;
};

void scene_build(struct scene *scene, struct function_table *table);

/* NULL for a row of the profile that has no weight. */
const struct scene_row *scene_row_of(struct scene *scene, const struct profile_row *row);

void json_scene(struct json *json, struct scene *scene);
void scene_free(struct scene *scene);
