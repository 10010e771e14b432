#include "harness/judge/correctness.h"
#include "harness/judge/measurement.h"

#include <string.h>

/* The same work on a card of the same model and runtime, or NULL. */
static const json_t *counterpart(const json_t *peer, const json_t *device, const gv_name *work)
{
    bool alike = strcmp(gv_model_key(peer).text, gv_model_key(device).text) == 0 &&
                 gv_is(peer, "runtime", gv_string(device, "runtime"));
    return alike ? gv_find_work(peer, work) : NULL;
}

/* True also if none was run: a library alone cannot convict a card. */
static bool own_kernels_pass(const json_t *device)
{
    size_t i = 0;
    const json_t *measurement = NULL;
    json_array_foreach(json_object_get(device, "measurements"), i, measurement)
        if (!gv_workload_of(measurement)->borrowed && !gv_is(measurement, "check", "passed"))
            return false;
    return true;
}

static gv_code whose_error(const json_t *devices, const json_t *device, const json_t *measurement)
{
    const gv_workload *workload = gv_workload_of(measurement);
    const json_t *mismatch = json_object_get(measurement, "mismatch");
    bool repeatable =
        json_is_true(json_object_get(mismatch, "repeatable")) && gv_is(mismatch, "kind", "off_reference");
    size_t alike = 0, i = 0;
    const json_t *peer = NULL;
    gv_name work = gv_work_key(measurement);
    json_array_foreach(devices, i, peer)
        alike += json_equal(json_object_get(counterpart(peer, device, &work), "mismatch"), mismatch);
    if (workload == &gv_peer)
        return GV_F_PEER_WRONG;
    if (repeatable && workload->borrowed && own_kernels_pass(device))
        return GV_F_BLAS_WRONG;
    return repeatable && alike > 1 ? GV_F_RESULT_WRONG_ALIKE : GV_F_RESULT_WRONG;
}

static void report_wrong(gv_findings *findings, gv_code code, const json_t *device, const json_t *measurement)
{
    static const struct {
        const char *kind, *words;
    } kinds[] = {{"tiles_differ", "copies of the same tile differ"},
                 {"off_reference", "the output differs from the reference"},
                 {"samples_differ", "two runs from the same input differ"},
                 {"read_differs", "what the host read differs from what the device holds"}};
    const json_t *mismatch = json_object_get(measurement, "mismatch");
    size_t k = 0;
    while (k + 1 < GV_COUNT(kinds) && !gv_is(mismatch, "kind", kinds[k].kind))
        k++;
    json_t *finding = gv_find(findings, code, gv_string(device, "id"), "%s: %s",
                              gv_work_title(measurement).text, kinds[k].words);
    if (*gv_string(mismatch, "place"))
        gv_add_evidence(finding, "at %s", gv_string(mismatch, "place"));
    gv_add_evidence(finding, "%s", gv_string(mismatch, "detail"));
}

static void judge_one(gv_findings *findings, const json_t *devices, const json_t *device,
                      const json_t *measurement)
{
    const char *id = gv_string(device, "id"), *digest = gv_string(measurement, "digest");
    const json_t *across = gv_other_backend(device, measurement);
    double uncorrected = gv_number(json_object_get(measurement, "telemetry"), "ecc_uncorrected");
    gv_name title = gv_work_title(measurement);
    if (uncorrected > 0)
        gv_find(findings, GV_F_ECC_UNCORRECTABLE, id, "NVML counted %.0f during %s", uncorrected, title.text);
    if (!gv_is(measurement, "check", "passed"))
        report_wrong(findings, whose_error(devices, device, measurement), device, measurement);
    else if (gv_is(across, "check", "passed") && !gv_is(across, "digest", digest) &&
             strcmp(gv_string(measurement, "backend"), gv_string(across, "backend")) < 0)
        gv_find(findings, GV_F_DIGEST_BACKENDS, id, "%s: %s, and on %s %s", title.text, digest,
                gv_string(across, "backend"), gv_string(across, "digest"));
}

void gv_judge_correctness(gv_findings *findings, const json_t *devices)
{
    size_t d = 0, m = 0;
    const json_t *device = NULL, *measurement = NULL;
    json_array_foreach(devices, d, device)
        json_array_foreach(json_object_get(device, "measurements"), m, measurement)
            judge_one(findings, devices, device, measurement);
}
