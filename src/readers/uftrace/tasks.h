/* The threads, and what each process had mapped when: from task.txt and sid-*.map. */
#pragma once

#include "readers/uftrace/info.h"
#include "readers/uftrace/modules.h"

/* A module in a process. */
struct placement {
    uint64_t address, size; /* the size is 0 if it is not known */
    struct traced_module *module;
};

/* A fork, a program's start or a dlopen. With all before it, it is the state of a process. */
struct change {
    enum change_kind { CHANGE_FORK, CHANGE_PROGRAM, CHANGE_DLOPEN } kind;
    uint64_t time_ns, pid;
    uint64_t parent_pid;                 /* of a fork */
    size_t order;                        /* in the file */
    struct span path;                    /* of the program or the library */
    struct span session;                 /* names the map of a program */
    VECTOR(struct placement) placements; /* that it adds, by address */
    const struct change *previous; /* the latest before it that added modules, since the start */
    const struct change *program;  /* the start of the one that runs after it, or NULL */
    bool is_exec;                  /* the start of a program that replaces another */
};

enum { TASK_NAME_BYTES = 16 };

struct task {
    uint64_t tid, pid;              /* the pid may be UNKNOWN */
    char name[TASK_NAME_BYTES + 1]; /* the last that the kernel told of, or empty */
    uint64_t named_ns;
};

/* A zeroed list is empty. */
struct task_list {
    struct pool tasks;             /* in the order that uftrace lists them */
    VECTOR(struct change) changes; /* by time */
    struct pool histories;         /* for each pid, its changes */
    const struct change *last_program;
    size_t program_count;
    struct module_list modules;
    struct arena arena;
};

/* Also takes a task for each TID.dat that nothing tells of. */
bool task_list_read(struct task_list *list, struct reader *reader, const struct info *info);

static inline struct task *task_list_find(const struct task_list *list, uint64_t tid) {
    return pool_find(&list->tasks, &tid, sizeof tid);
}

/* The state of a process at a time, or NULL, and for how long that is the answer. */
const struct change *task_list_state_at(const struct task_list *list, uint64_t pid,
                                        uint64_t time_ns, struct interval *valid);

/* NULL if no module is known to be there. The state may be NULL. */
const struct placement *state_placement_at(const struct change *state, uint64_t address);

/* These intern what events point to. The state and the placement may be NULL. */
const struct thread *task_thread(const struct task *task, const struct change *state,
                                 struct tables *tables);
const struct mapping *placement_mapping(const struct placement *placement, struct tables *tables);

void task_list_free(struct task_list *list);
