#include "harness/run/record.h"

#include <inttypes.h>

static json_t *params_of(const gv_workload *workload, const gv_task *task)
{
    json_t *params = json_object();
    for (size_t k = 0; k < workload->key_count; k++)
        json_object_set_new(params, workload->keys[k].name,
                            workload->keys[k].whole ? json_integer((json_int_t)task->params[k])
                                                    : json_real(task->params[k]));
    json_object_set_new(params, "seed", json_integer(task->seed));
    json_object_set_new(params, "shape", json_string(task->cpu_shape ? "cpu" : "gpu"));
    return params;
}

static json_t *measurement_of(const gv_worker *worker, size_t w)
{
    static const char *const mismatches[] = {[GV_TILES_DIFFER] = "tiles_differ",
                                             [GV_OFF_REFERENCE] = "off_reference",
                                             [GV_SAMPLES_DIFFER] = "samples_differ",
                                             [GV_READ_DIFFERS] = "read_differs"};
    const gv_workload *workload = gv_workloads[w];
    const gv_measurement *taken = &worker->report.measurements[w];
    const gv_outcome *outcome = &taken->outcome;
    const gv_task *task = &worker->assignment.plan->tasks[w];
    json_t *samples = json_array();
    for (size_t i = 0; i < taken->count; i++)
        json_array_append_new(samples, json_real(taken->samples[i]));
    char digest[17];
    GV_SET(digest, "%016" PRIx64, outcome->digest);
    json_t *measurement = json_pack(
        "{ss si ss so ss sf so ss sf ss s{sf sf sf sf}}", "workload", workload->name, "revision",
        workload->revision, "backend", gv_backends[worker->assignment.backend]->name, "params",
        params_of(workload, task), "unit", workload->unit, "median", gv_median(taken->samples, taken->count),
        "samples", samples, "check", outcome->mismatch ? "failed" : "passed", "max_error", outcome->max_error,
        "digest", digest, "seconds", "compile", taken->seconds[GV_COMPILE], "transfer",
        taken->seconds[GV_TRANSFER], "kernel", taken->seconds[GV_KERNEL], "check", taken->seconds[GV_HOST]);
    if (outcome->mismatch)
        json_object_set_new(measurement, "mismatch",
                            json_pack("{ss ss ss}", "kind", mismatches[outcome->mismatch], "place",
                                      outcome->place, "detail", outcome->detail));
    double asked = worker->assignment.settings->tasks[w].params[0];
    if (task->params[0] != asked)
        json_object_set_new(measurement, "stepped_down_from", json_integer((json_int_t)asked));
    return measurement;
}

static void skip(json_t *device, size_t w, size_t backend, const char *reason)
{
    json_array_append_new(json_object_get(device, "skipped"),
                          json_pack("{ss ss so}", "workload", gv_workloads[w]->name, "backend",
                                    gv_backends[backend]->name, "reason", gv_json_text(reason)));
}

void gv_record_skips(json_t *device, const gv_settings *settings, size_t backend, const char *reason)
{
    for (size_t w = 0; w < GV_WORKLOAD_COUNT; w++)
        if (settings->workloads[w])
            skip(device, w, backend, reason);
}

void gv_record_worker(json_t *device, gv_findings *findings, const gv_facts *facts, const gv_worker *worker)
{
    const gv_assignment *job = &worker->assignment;
    const gv_worker_report *report = &worker->report;
    const char *cut_short = worker->skipped ? worker->skipped : worker->error.text;
    for (size_t w = 0; w < GV_WORKLOAD_COUNT; w++)
        if (report->measured[w])
            json_array_append_new(json_object_get(device, "measurements"), measurement_of(worker, w));
        else if (job->settings->workloads[w])
            skip(device, w, job->backend, job->plan->unfit[w] ? job->plan->unfit[w] : cut_short);
    if (report->opened)
        json_object_set_new(json_object_get(device, "startup_seconds"), gv_backends[job->backend]->name,
                            json_real(report->startup_seconds));

    const char *during = !report->opened                        ? "opening the card"
                         : report->current >= GV_WORKLOAD_COUNT ? "closing the card"
                                                                : gv_workloads[report->current]->name;
    if (worker->error.kind)
        gv_explain(findings, facts, job->plan->card, job->backend, during, &worker->error);
    /* An error of its own does not excuse a hang afterwards. */
    if (report->failed && worker->child.error.kind == GV_E_HUNG)
        gv_explain(findings, facts, job->plan->card, job->backend, "closing the card", &worker->child.error);
}
