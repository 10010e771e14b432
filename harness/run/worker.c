#include "harness/run/worker.h"
#include "harness/support/files.h"

#include <limits.h>
#include <stdlib.h>

static void run_workload(gv_device *device, gv_task task, gv_bench bench, const gv_assignment *job, size_t w,
                         gv_worker_report *report)
{
    char folder[PATH_MAX];
    if (job->dump && gv_workloads[w]->scientific) {
        GV_SET(folder, "%s/%s/%s/%s", job->dump, job->plan->card->info.id, device->backend->name,
               gv_workloads[w]->name);
        if (!gv_prepare_folder(folder, &device->error))
            return;
        bench.dump = folder;
    }
    task.units = device->info.units;
    report->measured[w] = gv_measure(device, gv_workloads[w], &task, &bench, &report->measurements[w]);
    report->blas = device->blas;
    if (device->error.kind == GV_E_UNSUPPORTED) {
        GV_SET(report->unsupported[w], "%s", device->error.text);
        device->error = (gv_error){0};
    }
}

static void run_assignment(gv_device *devices, size_t count, size_t own, const gv_assignment *job,
                           gv_worker_report *report)
{
    const gv_device_info *card = &job->plan->card->info;
    gv_bench bench = {.settings = job->settings, .turn = &report->turn};
    bench.monitor = card->nvidia && gv_ok(&devices[own]) ? gv_monitor_open(card->id) : NULL;
    for (size_t w = 0; w < GV_WORKLOAD_COUNT && gv_ok(&devices[own]) && report->turn != GV_TURN_REFUSED;
         w++) {
        gv_task task = job->plan->tasks[w];
        task.peers = devices;
        task.peer_count = count;
        report->current = w;
        if (job->workloads[w] && !job->plan->unfit[w])
            run_workload(&devices[own], task, bench, job, w, report);
    }
    if (gv_ok(&devices[own]))
        report->current = GV_WORKLOAD_COUNT;
    gv_monitor_close(bench.monitor);
    for (size_t i = 0; i < count; i++)
        gv_device_clear(&devices[i]);
}

void gv_publish_error(const gv_device *device, gv_worker_report *report)
{
    report->error = device->error;
    report->failed = !gv_ok(device);
}

void gv_open_card(gv_device *device, const gv_assignment *job, gv_pulse *pulse, gv_worker_report *report)
{
    const gv_device_info *listed = job->plan->card->via[job->backend];
    bool opened = gv_device_open(device, gv_backends[job->backend],
                                 listed ? listed->id : job->plan->card->info.id, pulse);
    report->startup_seconds = device->seconds[GV_STARTUP];
    report->opened = opened;
}

void gv_work(void *shared, gv_pulse *pulse, const void *argument)
{
    const gv_crew *crew = argument;
    gv_worker_report *reports = shared;
    char mask[GV_LIST_SIZE] = "";
    for (size_t i = 0; i < crew->count; i++)
        GV_APPEND(mask, "%s%s", i ? "," : "", crew->assignments[i]->plan->card->info.id);
    if (crew->assignments[0]->plan->card->info.nvidia)
        gv_isolate_nvidia(mask);
    gv_device *devices = gv_calloc(crew->count, sizeof *devices, &reports->error);
    reports->failed = !devices;
    if (!devices)
        return;

    for (size_t i = 0; i < crew->count; i++)
        gv_open_card(&devices[i], crew->assignments[i], pulse, &reports[i]);
    /* The error goes out before closing too: a sick card may never let go. */
    for (size_t i = 0; i < crew->count; i++) {
        run_assignment(devices, crew->count, i, crew->assignments[i], &reports[i]);
        gv_publish_error(&devices[i], &reports[i]);
    }
    for (size_t i = 0; i < crew->count; i++) {
        gv_device_close(&devices[i]);
        gv_publish_error(&devices[i], &reports[i]);
    }
    free(devices);
}
