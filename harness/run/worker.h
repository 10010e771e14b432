/* The child process that runs one card's plan on one backend. */
#ifndef GV_WORKER_H
#define GV_WORKER_H

#include "harness/run/measure.h"
#include "harness/run/plan.h"

typedef struct {
    const gv_plan *plan;
    size_t backend;
    const gv_settings *settings;
    const char *dump; /* the top folder, or NULL */
} gv_assignment;

/* Each part is complete before the flag or counter that announces it. */
typedef struct {
    _Atomic bool opened;
    double startup_seconds;
    _Atomic size_t current; /* the workload in hand; GV_WORKLOAD_COUNT once all are over */
    _Atomic bool measured[GV_WORKLOAD_COUNT];
    gv_measurement measurements[GV_WORKLOAD_COUNT];
    _Atomic bool failed;
    gv_error error;
} gv_worker_report;

/* A gv_child_body that takes a gv_assignment and fills a gv_worker_report. */
void gv_work(void *shared, gv_pulse *pulse, const void *assignment);

#endif
