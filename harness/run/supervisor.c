#include "harness/run/supervisor.h"
#include "harness/report/progress.h"

#include <string.h>

static const gv_card *card_of(const gv_worker *worker)
{
    return worker->assignment.plan->card;
}

/* An exclusive card takes one process at a time, and CPU devices share their cores. */
static void start_if_free(gv_worker *workers, gv_worker *worker)
{
    for (const gv_worker *earlier = workers; earlier < worker; earlier++) {
        bool same_card = card_of(earlier) == card_of(worker);
        if (earlier->state != GV_ENDED &&
            (same_card || (card_of(earlier)->info.cpu && card_of(worker)->info.cpu)))
            return;
        if (same_card && earlier->child.error.kind == GV_E_HUNG)
            worker->skipped = "the card hung under another backend";
    }
    if (gv_interrupt())
        worker->skipped = "the run was stopped";
    const gv_settings *settings = worker->assignment.settings;
    if (!worker->skipped)
        gv_child_start(&worker->child, sizeof worker->report, gv_work, &worker->assignment,
                       (gv_deadlines){settings->values[GV_DRIVER_TIMEOUT], settings->values[GV_TIMEOUT]});
    worker->state = worker->skipped ? GV_ENDED : GV_RUNNING;
}

static void announce(gv_worker *worker, const gv_worker_report *report, size_t index)
{
    for (size_t w = 0; w < GV_WORKLOAD_COUNT; w++) {
        if (!report->measured[w] || worker->announced[w])
            continue;
        const gv_measurement *result = &report->measurements[w];
        worker->announced[w] = true;
        gv_progress_note("device %zu, %s, %s: %.1f %s, %s", index,
                         gv_backends[worker->assignment.backend]->title, gv_workloads[w]->name,
                         gv_median(result->samples, result->count), gv_workloads[w]->unit,
                         result->outcome.mismatch ? "WRONG" : "checked");
    }
}

static void collect(gv_worker *worker)
{
    gv_error ending = worker->child.error;
    if (worker->child.report)
        memcpy(&worker->report, worker->child.report, sizeof worker->report);
    worker->error = worker->report.failed ? worker->report.error : ending;
    gv_child_release(&worker->child);
    worker->child.error = ending;
    worker->state = GV_ENDED;
}

void gv_supervise(gv_worker *workers, size_t count, const gv_inventory *inventory)
{
    double began = gv_now();
    for (size_t ended = 0; ended < count;) {
        char doing[256] = "";
        ended = 0;
        for (gv_worker *worker = workers; worker < workers + count; worker++) {
            if (worker->state == GV_WAITING)
                start_if_free(workers, worker);
            if (worker->state == GV_RUNNING) {
                bool running = gv_child_poll(&worker->child);
                const gv_worker_report *report = worker->child.report;
                size_t index = (size_t)(card_of(worker) - inventory->cards);
                if (report)
                    announce(worker, report, index);
                size_t current = report && report->opened ? report->current : GV_WORKLOAD_COUNT;
                if (running)
                    GV_APPEND(doing, "  %zu:%s %s", index, gv_backends[worker->assignment.backend]->name,
                              current < GV_WORKLOAD_COUNT ? gv_workloads[current]->name : "driver");
                else
                    collect(worker);
            }
            ended += worker->state == GV_ENDED;
        }
        gv_progress_status("%.0f s  %zu of %zu done%s", gv_now() - began, ended, count, doing);
        if (ended < count)
            gv_child_pause();
    }
    gv_progress_end();
}
