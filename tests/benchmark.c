/*
 * The workloads beside a plain in-place float16 update, on the first OpenCL device. They take turns, and
 * each ratio is taken within a round, because a shared machine's memory speed changes by the second.
 */
#include "harness/run/measure.h"
#include "kernels/check.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROUNDS = 15,
    PLAIN_BYTES = 1 << 30,
    PLAIN_PASSES = 4,
    PLAIN_GROUP = 64
};

static void plain_setup(gv_job *job)
{
    gv_job_build(job, "__kernel void update(__global float16 *data) { data[get_global_id(0)] += 1.0f; }",
                 false, PLAIN_BYTES);
    gv_poison(job);
}

static double plain_sample(gv_job *job)
{
    gv_device_timer_start(job->device);
    for (int i = 0; i < PLAIN_PASSES; i++)
        GV_LAUNCH(job->device, "update", PLAIN_BYTES / 64 / PLAIN_GROUP, PLAIN_GROUP, GV_BUFFER(job->output));
    return 2e-9 * PLAIN_PASSES * PLAIN_BYTES / gv_device_timer_stop(job->device);
}

static const gv_workload plain = {
    .name = "plain update", .unit = "GB/s", .gigabytes = 1, .setup = plain_setup, .sample = plain_sample};

static const gv_workload *const entrants[] = {&plain, &gv_bandwidth, &gv_lbm, &gv_hiccups, &gv_lbm_fp64};
enum {
    ENTRANTS = GV_COUNT(entrants),
    BANDWIDTH = 1
};

static bool report(gv_job *job, size_t entrant, double speeds[ENTRANTS][ROUNDS])
{
    double shares[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        shares[round] =
            100 * speeds[entrant][round] * entrants[entrant]->gigabytes / speeds[BANDWIDTH][round];
    if (job->workload->check)
        gv_check_output(job, gv_take_checksum(job));
    bool good = gv_ok(job->device) && !job->outcome.mismatch;
    if (good)
        printf("%-13s %8.1f %-9s %5.1f%% of bandwidth\n", job->workload->name,
               gv_median(speeds[entrant], ROUNDS), job->workload->unit, gv_median(shares, ROUNDS));
    else
        fprintf(stderr, "%s: %s%s\n", job->workload->name, job->device->error.text, job->outcome.detail);
    return good;
}

int main(void)
{
    static gv_survey survey;
    static gv_device devices[ENTRANTS];
    static gv_job jobs[ENTRANTS];
    double speeds[ENTRANTS][ROUNDS];
    gv_opencl_backend.survey(&survey);
    printf("%s on %s, median of %d rounds\n", survey.devices[0].name, survey.devices[0].runtime, ROUNDS);
    for (size_t i = 0; i < ENTRANTS; i++) {
        gv_task task = gv_standard_task(entrants[i]);
        task.cpu_shape = survey.devices[0].cpu;
        if (!gv_device_open(&devices[i], &gv_opencl_backend, survey.devices[0].id, NULL) ||
            !gv_job_begin(&jobs[i], entrants[i], &task, &devices[i], NULL)) {
            fprintf(stderr, "%s\n", devices[i].error.text);
            return EXIT_FAILURE;
        }
        jobs[i].workload->sample(&jobs[i]);
    }
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < ENTRANTS; i++)
            speeds[i][round] = jobs[i].workload->sample(&jobs[i]);
    bool good = true;
    for (size_t i = 0; i < ENTRANTS; i++) {
        good &= report(&jobs[i], i, speeds);
        gv_job_end(&jobs[i]);
        gv_device_close(&devices[i]);
    }
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
