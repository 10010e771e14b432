#include "harness/run/rounds.h"
#include "harness/judge/speed.h"
#include "harness/run/record.h"

static void book_failure(gv_rounds *books, const gv_worker *worker, size_t workload, size_t launch)
{
    const gv_assignment *job = &worker->assignment;
    bool named = workload < GV_WORKLOAD_COUNT;
    if (named)
        gv_series_add(&books->series[job->backend][workload], books->seconds, NULL);
    if (!books->failed++)
        json_object_set_new(gv_member(books->device, "soak", json_object), "first_bad",
                            json_pack("{sI sI sf ss ss* sI}", "round", (json_int_t)books->rounds, "launch",
                                      (json_int_t)launch, "seconds", books->seconds, "backend",
                                      gv_backends[job->backend]->name, "workload",
                                      named ? gv_workloads[workload]->name : NULL, "seed",
                                      (json_int_t)job->plan->tasks[0].seed));
}

void gv_book_error(gv_rounds *books, const gv_worker *worker, size_t workload, size_t launch)
{
    books->rounds++;
    book_failure(books, worker, workload, launch);
}

/*
 * The first bad round speaks for the check, and the last for the card's state. The run's own seed speaks for
 * the digest, though the next launch may report before it: cards are peers only on the same seed.
 */
static void merge_round(json_t *summary, json_t *round, bool own_seed)
{
    double uncorrected = gv_number(json_object_get(summary, "telemetry"), "ecc_uncorrected");
    if (!gv_is(summary, "check", "passed"))
        return;
    if (own_seed) {
        json_object_set(summary, "params", json_object_get(round, "params"));
        json_object_set(summary, "digest", json_object_get(round, "digest"));
    }
    if (!gv_is(round, "check", "passed"))
        json_object_update(summary, round);
    else if (uncorrected <= 0)
        json_object_set(summary, "telemetry", json_object_get(round, "telemetry"));
}

void gv_book_round(gv_rounds *books, const gv_worker *worker, size_t workload, size_t launch)
{
    const gv_assignment *job = &worker->assignment;
    size_t backend = job->backend;
    json_t *round = gv_measurement_to_json(books->device, worker, workload),
           **summary = &books->measurements[backend][workload];
    const char *variant = gv_workloads[workload]->variant;
    json_object_set_new(json_object_get(round, "params"), "variant",
                        json_sprintf("%s%ssoak", variant ? variant : "", variant ? " " : ""));
    books->rounds++;
    books->busy += worker->report.measurements[workload].seconds[GV_KERNEL];
    gv_figure figure = gv_round_figure(books->device, round);
    if (figure.passed)
        gv_series_add(&books->series[backend][workload], books->seconds, &figure);
    else
        book_failure(books, worker, workload, launch);
    if (*summary)
        merge_round(*summary, round,
                    job->plan->tasks[workload].seed == (uint32_t)job->settings->values[GV_SEED]);
    else
        json_array_append(json_object_get(books->device, "measurements"), *summary = round);
    json_decref(round);
}

#define EACH_SERIES(books, b, w)                                                                             \
    for (size_t b = 0; (b) < GV_BACKEND_COUNT; (b)++)                                                        \
        for (size_t w = 0; (w) < GV_WORKLOAD_COUNT; (w)++)                                                   \
            if ((books)->measurements[b][w])

void gv_publish_rounds(const gv_rounds *books)
{
    EACH_SERIES(books, b, w) {
        gv_series_describe(&books->series[b][w], books->measurements[b][w]);
        if (gv_series_can_convict(&books->series[b][w],
                                  gv_round_figure(books->device, books->measurements[b][w])))
            gv_mark_judged(books->device, "start");
    }
    json_object_update_new(gv_member(books->device, "soak", json_object),
                           json_pack("{sf sI sI sI sf}", "seconds", books->seconds, "launches",
                                     (json_int_t)books->launches, "rounds", (json_int_t)books->rounds,
                                     "failed", (json_int_t)books->failed, "busy",
                                     books->seconds > 0 ? books->busy / books->seconds : 0));
}

void gv_judge_rounds(const gv_rounds *books, gv_findings *findings)
{
    const json_t *bad = json_object_get(json_object_get(books->device, "soak"), "first_bad");
    const char *id = gv_string(books->device, "id");
    json_t *finding = NULL;
    size_t i = 0;
    EACH_SERIES(books, b, w) {
        gv_figure figure = gv_figure_of(books->device, books->measurements[b][w], "");
        figure.findings = findings;
        gv_judge_series(&books->series[b][w], figure);
    }
    json_array_foreach(bad ? findings->list : NULL, i, finding) {
        if (!gv_is(finding, "device", id) || gv_verdict_named(gv_string(finding, "verdict")) < GV_FAILED)
            continue;
        gv_add_evidence(
            finding, "%zu of %zu rounds failed (%.1f%%); the first was round %u, in launch %u, after %.0f s",
            books->failed, books->rounds, 100.0 * (double)books->failed / (double)books->rounds,
            gv_count(bad, "round"), gv_count(bad, "launch"), gv_number(bad, "seconds"));
        if (*gv_string(bad, "workload"))
            gv_add_evidence(finding, "to repeat it:  gpuvet run --backend %s --workload %s --set run.seed=%u",
                            gv_string(bad, "backend"), gv_string(bad, "workload"), gv_count(bad, "seed"));
    }
}
