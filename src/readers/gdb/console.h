/* The sentences that GDB prints for people, wherever they turn up: in a dump, or inside MI. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/* What GDB's description of a thread says: `Thread 0x7f.. (LWP 7) "name"` and its kin. */
struct target_id {
    uint64_t pid, tid; /* or UNKNOWN */
    struct span name;
    uint64_t number; /* the debugger's own, or UNKNOWN. An inferior's after the first is above it */
};

#define NO_TARGET_ID                                                                               \
    { UNKNOWN, UNKNOWN, {"", 0}, UNKNOWN }

/* The number within its inferior. */
static inline uint64_t target_id_number(const struct target_id *id) {
    return id->number == UNKNOWN ? UNKNOWN : (uint32_t)id->number;
}

/* Takes "2", or with its inferior's "1.2". */
bool console_take_number(struct span *text, uint64_t *number);

struct target_id console_target_id(struct span text);

/* `2 (Thread 0x7f.. (LWP 7) "name")`. */
bool console_numbered_thread(struct span text, struct target_id *thread);

/* `... received signal SIGSEGV, Segmentation fault.` The thread's name may be empty. */
bool console_signal(struct span line, struct span *signal, struct span *thread_name);

/* How the program ended, as the value of NOTE_ENDED. */
bool console_ending(struct span line, struct buffer *ending);

/* Whether what comes after the line may be of another process than what came before. */
bool console_parts_sessions(struct span line);

/* GDB prints exit statuses in octal. */
void console_add_exit(struct buffer *ending, struct span octal);

/* Names cuda-gdb's new focus, as "block (2,0,0) thread (5,0,0)". */
bool console_cuda_focus(struct span line, struct buffer *name);

/* Takes any pager prompts from the start of the line. */
void console_take_pager(struct span *line);

/* Takes any command prompts and the blanks after them, and says whether there was one. */
bool console_take_prompt(struct span *line);
