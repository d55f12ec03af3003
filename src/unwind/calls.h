/* Checks a return address against the code before it. Only rows with `judge_call` can. */
#pragma once

#include "unwind/unwind.h"

/* Whether the instruction before `address` can have led to the function that `callee` is in. */
enum call_fit call_fit(const struct unwind_source *source, uint64_t address,
                       const struct unwound_frame *callee);

/* Where the function with a run-time address starts and ends. Empty if that is not known. */
struct code_range function_around(const struct unwind_code *code, uint64_t address);

/* A function's instructions, from its file. */
struct span function_bytes(const struct unwind_code *code, struct code_range function);

/* Whether its own file has a pointer to the function at a link address. It reads all the file. */
bool is_pointed_to(struct frame_rules *rules, uint64_t address);

/* For the row of x86-64, in x86_64_calls.c. */

enum call_fit x86_64_judge_call(const struct unwind_source *source, uint64_t address,
                                struct code_range callee);
struct frame_shape x86_64_read_prologue(struct span function, unsigned saved_registers);
bool x86_64_takes_address(struct span code, uint64_t base, uint64_t address);
