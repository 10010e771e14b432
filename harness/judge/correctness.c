#include "harness/judge/correctness.h"

#include <string.h>

static bool same(const json_t *a, const json_t *b, const char *const *keys)
{
    for (; *keys; keys++) {
        const json_t *x = json_object_get(a, *keys), *y = json_object_get(b, *keys);
        if (x != y && !json_equal(x, y))
            return false;
    }
    return true;
}

static const char *const model_keys[] = {"name", "units", "memory", "ecc", "runtime", NULL};
static const char *const work_keys[] = {"workload", "revision", "params", NULL};
static const char *const result_keys[] = {"check", "digest", NULL};

/* The same work on a device; on the same backend, or else on any other. */
static const json_t *counterpart(const json_t *device, const json_t *measurement, bool same_backend)
{
    size_t i = 0;
    const json_t *other = NULL;
    json_array_foreach(json_object_get(device, "measurements"), i, other)
        if (same(other, measurement, work_keys) &&
            gv_is(other, "backend", gv_string(measurement, "backend")) == same_backend)
            return other;
    return NULL;
}

/* How often cards of this one's model gave this very result: on its backend, or on any. */
static size_t votes(const json_t *devices, const json_t *device, const json_t *measurement, bool any_backend)
{
    size_t count = 0, i = 0;
    const json_t *peer = NULL;
    json_array_foreach(devices, i, peer)
        for (int other_backend = 0; other_backend <= any_backend && same(peer, device, model_keys);
             other_backend++) {
            const json_t *theirs = counterpart(peer, measurement, !other_backend);
            count += theirs && same(theirs, measurement, result_keys);
        }
    return count;
}

/* A like card's differing digest that has at least as much support. In a tie both cards are suspect. */
static const json_t *outvoted_by(const json_t *devices, const json_t *device, const json_t *measurement)
{
    size_t i = 0;
    const json_t *peer = NULL;
    json_array_foreach(devices, i, peer) {
        const json_t *theirs = same(peer, device, model_keys) ? counterpart(peer, measurement, true) : NULL;
        if (gv_is(theirs, "check", "passed") && !same(theirs, measurement, result_keys) &&
            votes(devices, peer, theirs, true) >= votes(devices, device, measurement, true))
            return theirs;
    }
    return NULL;
}

static void report_wrong(gv_findings *findings, const json_t *device, const json_t *measurement, size_t alike)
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
    /* Only this kind of mismatch is in the digest, so only here does an equal digest mean an equal error. */
    bool systematic = alike > 1 && gv_is(mismatch, "kind", "off_reference");
    json_t *finding = gv_find(findings, systematic ? GV_F_RESULT_WRONG_ALIKE : GV_F_RESULT_WRONG,
                              gv_string(device, "id"), "%s on %s: %s", gv_string(measurement, "workload"),
                              gv_string(measurement, "backend"), kinds[k].words);
    if (*gv_string(mismatch, "place"))
        gv_add_evidence(finding, "at %s", gv_string(mismatch, "place"));
    gv_add_evidence(finding, "%s", gv_string(mismatch, "detail"));
}

static void judge_one(gv_findings *findings, const json_t *devices, const json_t *device,
                      const json_t *measurement)
{
    const char *id = gv_string(device, "id"), *workload = gv_string(measurement, "workload");
    const char *backend = gv_string(measurement, "backend"), *digest = gv_string(measurement, "digest");
    const json_t *across = counterpart(device, measurement, false),
                 *rival = outvoted_by(devices, device, measurement);
    if (!gv_is(measurement, "check", "passed"))
        report_wrong(findings, device, measurement, votes(devices, device, measurement, false));
    else if (rival)
        gv_find(findings, GV_F_DIGEST_DIFFERS, id, "%s on %s: digest %s, where %zu like card(s) gave %s",
                workload, backend, digest, votes(devices, device, rival, false), gv_string(rival, "digest"));
    else if (gv_is(across, "check", "passed") && !gv_is(across, "digest", digest) &&
             strcmp(backend, gv_string(across, "backend")) < 0)
        gv_find(findings, GV_F_DIGEST_BACKENDS, id, "%s: %s on %s, %s on %s", workload, digest, backend,
                gv_string(across, "digest"), gv_string(across, "backend"));
}

void gv_judge_correctness(gv_findings *findings, const json_t *devices)
{
    size_t d = 0, m = 0;
    const json_t *device = NULL, *measurement = NULL;
    json_array_foreach(devices, d, device)
        json_array_foreach(json_object_get(device, "measurements"), m, measurement)
            judge_one(findings, devices, device, measurement);
}
