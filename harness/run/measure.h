/* Sampling one workload on an open device, and checking what the samples computed. */
#ifndef GV_MEASURE_H
#define GV_MEASURE_H

#include "harness/run/settings.h"

/* Plain data: it crosses processes. */
typedef struct {
    size_t count;
    double samples[GV_MAX_SAMPLES]; /* in the workload's unit */
    gv_outcome outcome;
    double seconds[GV_PHASES];
} gv_measurement;

/* False if there is no answer, right or wrong; the device then has the error. */
bool gv_measure(gv_device *device, const gv_workload *workload, const gv_task *task,
                const gv_settings *settings, const char *dump, gv_measurement *measurement);

/* Of up to GV_MAX_SAMPLES values; 0 of none. */
double gv_median(const double *values, size_t count);

#endif
