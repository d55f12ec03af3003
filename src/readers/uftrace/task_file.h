/* Parses task.txt, or the binary `task` that came before it. */
#pragma once

#include "readers/uftrace/files.h"

enum task_line_kind { LINE_TASK, LINE_FORK, LINE_SESSION, LINE_DLOPEN };

/* Only what its kind has is set. */
struct task_line {
    enum task_line_kind kind;
    uint64_t time_ns, tid, pid, parent_pid, address;
    struct span session, path;
};

struct task_file {
    struct folder_file file;
    const struct machine *machine;
    bool is_binary;
};

bool task_file_open(struct task_file *tasks, struct reader *reader, const struct machine *machine);

/* Reports what does not parse. The line's texts are valid until the next call. */
bool task_file_next(struct task_file *tasks, struct task_line *line);
