/* The books of one card's soak: every round, and the first that went wrong. */
#ifndef GV_ROUNDS_H
#define GV_ROUNDS_H

#include "harness/judge/series.h"
#include "harness/run/supervisor.h"

typedef struct {
    json_t *device; /* its entry in the result */
    size_t launches, rounds, failed;
    double seconds, busy;
    gv_series series[GV_BACKEND_COUNT][GV_WORKLOAD_COUNT];
    json_t *measurements[GV_BACKEND_COUNT][GV_WORKLOAD_COUNT]; /* within `device`; NULL until there is one */
} gv_rounds;

/* A round that the worker has measured, right or wrong. `launch` counts from 1. */
void gv_book_round(gv_rounds *books, const gv_worker *worker, size_t workload, size_t launch);
/* A round, or with GV_WORKLOAD_COUNT a launch, that ended in an error. */
void gv_book_error(gv_rounds *books, const gv_worker *worker, size_t workload, size_t launch);

/* Brings the device's entry up to date. */
void gv_publish_rounds(const gv_rounds *books);
/* Adds a decline to the findings, and to the card's faults when they first showed and how often. */
void gv_judge_rounds(const gv_rounds *books, gv_findings *findings);

#endif
