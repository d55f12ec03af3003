/*
 * The processes that make the runs. Each has a warden above it, in a session of its own, which ends
 * all that is below as soon as either the job or the campaign has gone, by whatever death.
 */
#pragma once

#include "inject/trial.h"

struct job {
    pid_t warden;
    int fd; /* orders go in, and trials come out */
    bool is_busy;
};

typedef VECTOR(struct job) job_list;

/* The new job works on a copy of the bench. Call this before any thread is started. */
bool jobs_add(job_list *jobs, const struct bench *bench, tracemill_error *error);

void job_order(struct job *job, const struct order *order);

/* Reads what a busy job has sent. If it failed or has died, so does this. */
bool job_hear(struct job *job, struct trial *trial, tracemill_error *error);

/* Returns once no process of any job is left. */
void jobs_end(job_list *jobs);
