#include "harness/run/worker.h"
#include "harness/support/files.h"

#include <limits.h>

static void run_workload(gv_device *device, const gv_assignment *job, size_t w, gv_worker_report *report)
{
    char folder[PATH_MAX];
    if (job->dump) {
        GV_SET(folder, "%s/%s/%s/%s", job->dump, job->plan->card->info.id, device->backend->name,
               gv_workloads[w]->name);
        if (!gv_prepare_folder(folder, &device->error))
            return;
    }
    gv_task task = job->plan->tasks[w];
    task.units = device->info.units;
    report->measured[w] = gv_measure(device, gv_workloads[w], &task, job->settings, job->dump ? folder : NULL,
                                     &report->measurements[w]);
}

static void publish_error(const gv_device *device, gv_worker_report *report)
{
    report->error = device->error;
    report->failed = !gv_ok(device);
}

void gv_work(void *shared, gv_pulse *pulse, const void *assignment)
{
    const gv_assignment *job = assignment;
    gv_worker_report *report = shared;
    const gv_card *card = job->plan->card;
    const gv_device_info *listed = card->via[job->backend];
    if (card->info.nvidia)
        gv_isolate_nvidia(card->info.id);

    gv_device device;
    bool opened =
        gv_device_open(&device, gv_backends[job->backend], listed ? listed->id : card->info.id, pulse);
    report->startup_seconds = device.seconds[GV_STARTUP];
    report->opened = opened;
    for (size_t w = 0; w < GV_WORKLOAD_COUNT && gv_ok(&device); w++) {
        report->current = w;
        if (job->settings->workloads[w] && !job->plan->unfit[w])
            run_workload(&device, job, w, report);
    }
    if (gv_ok(&device))
        report->current = GV_WORKLOAD_COUNT;
    /* Before closing too: a sick card may never let go. */
    publish_error(&device, report);
    gv_device_close(&device);
    publish_error(&device, report);
}
