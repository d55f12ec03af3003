/* What the files for 32-bit ARM share. */
#pragma once

#include "base/buffer.h"
#include "unwind/frame_rules.h"

enum { ARM_R4 = 4, ARM_R12 = 12, ARM_SP, ARM_LR, ARM_PC, ARM_REGISTERS };

/* Where a function keeps its caller's registers. Places are offsets from the register `base`. */
struct arm_frame {
    unsigned base;
    uint64_t size;  /* the place of the caller's stack pointer */
    unsigned saved; /* a bit for each register */
    uint64_t saved_at[ARM_REGISTERS];
};

/* In arm_exidx.c. For a link address, and false if the file's index does not say. */
bool arm_frame_from_index(Elf *elf, uint64_t address, struct arm_frame *frame);
bool arm_frame_of_instructions(struct span instructions, struct arm_frame *frame);

enum arm_prologue { PROLOGUE_IS_UNKNOWN, PROLOGUE_MAY_GO_ON, PROLOGUE_IS_OVER };

/* In arm_prologue.c. The frame of a function that is `done` bytes into its code. */
enum arm_prologue arm_frame_of_prologue(struct span function, size_t done, bool is_thumb,
                                        struct arm_frame *frame);

/* For Thumb code with no symbol, which ends in a call: how far back its prologue starts, or 0. */
size_t arm_find_thumb_prologue(struct span code);
