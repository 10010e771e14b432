#include "harness/run/measure.h"
#include "kernels/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 3
};

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double gv_median(const double *values, size_t count)
{
    double sorted[GV_MAX_SAMPLES];
    memcpy(sorted, values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, ascending);
    return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : 0;
}

/* Steady means that most samples lie close to their median, so that one outlier does not prolong a run. */
static bool enough(const gv_measurement *measurement, const gv_settings *settings, double elapsed)
{
    size_t count = measurement->count, near = 0;
    double median = gv_median(measurement->samples, count);
    for (size_t i = 0; i < count; i++)
        near += fabs(measurement->samples[i] - median) <= settings->values[GV_STEADY] * median;
    bool steady = (double)count >= settings->values[GV_LEAST_SAMPLES] && 4 * near >= 3 * count;
    return steady || count == GV_MAX_SAMPLES ||
           (count >= FEWEST_SAMPLES && elapsed >= settings->values[GV_BUDGET]);
}

static void sample_and_check(gv_job *job, const gv_settings *settings, gv_measurement *measurement)
{
    /* The first sample pays for lazy compiling and paging, so only its timed part warms the device. */
    job->device->timed = 0;
    job->workload->sample(job);
    gv_checksum first = gv_take_checksum(job), last = first;
    double warm = gv_now() + fmax(0, settings->values[GV_WARMUP] - job->device->timed);
    bool timed = true;
    while (gv_ok(job->device) && timed && memcmp(&first, &last, sizeof last) == 0 &&
           !enough(measurement, settings, gv_now() - warm)) {
        bool counts = gv_now() >= warm;
        double speed = job->workload->sample(job);
        last = gv_take_checksum(job);
        timed = isfinite(speed) && speed > 0;
        if (counts && timed)
            measurement->samples[measurement->count++] = speed;
    }
    /* The output first: where it is the bad one, it shows the place of more than a single word. */
    gv_check_output(job, last);
    gv_compare_checksums(job, GV_SAMPLES_DIFFER, first, last);
    if (!timed && !job->outcome.mismatch)
        gv_fail(&job->device->error, GV_E_REFUSED, "timer", 0,
                "the device's timer showed no time for the work");
}

bool gv_measure(gv_device *device, const gv_workload *workload, const gv_task *task,
                const gv_settings *settings, const char *dump, gv_measurement *measurement)
{
    gv_job job;
    *measurement = (gv_measurement){0};
    memset(device->seconds, 0, sizeof device->seconds);
    if (gv_job_begin(&job, workload, task, device, dump))
        sample_and_check(&job, settings, measurement);
    bool answered = gv_ok(device) || job.outcome.mismatch;
    measurement->outcome = job.outcome;
    gv_job_end(&job);
    memcpy(measurement->seconds, device->seconds, sizeof device->seconds);
    return answered;
}
