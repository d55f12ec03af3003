/* Bounds on what an input may ask for. docs/limits.md explains each one. */
#pragma once

enum {
    KIB = 1024,
    MIB = 1024 * KIB,

    MAX_LINE_BYTES = 16 * MIB,
    MAX_STACK_DEPTH = 1 << 18,
    MAX_MI_NESTING = 128,
    MAX_MI_VALUES = 1 << 21,
    MAX_BLOCK_BYTES = 32 * MIB,
    MAX_TABLE_WEIGHT = 64 * MIB,
    MAX_SEGMENTS = 1 << 16,
    MAX_THREADS = 1 << 18,
    MAX_STREAMS = 1 << 16,
    MAX_REGISTERS = 1 << 12,
    MAX_VALUES = 256,
    MAX_INPUTS = 1 << 20,
    MAX_INHERITED_SEGMENTS = 1 << 20,
    MAX_TASKS_AND_FILES = 1 << 22,
    MAX_PROFILE_BYTES = 1024 * MIB,
    SPARE_INLINED_FRAMES = 1 << 22,
    INLINED_FRAMES_FOR_A_BYTE = 4,
    MAX_NAME_BYTES = 64 * KIB,
    MAX_BUILD_ID_BYTES = 64,
};

/* Keeps every sum of counts far from overflow. */
#define MAX_EVENTS (1ULL << 60)
