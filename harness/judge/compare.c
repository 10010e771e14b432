#include "harness/judge/compare.h"

#include <math.h>
#include <string.h>

typedef struct {
    gv_court *court;
    const gv_pool *before, *after;
    json_t *pairs;
    bool software_changed;
} comparison;

static json_t *get(const json_t *object, const char *first, const char *second)
{
    return json_object_get(json_object_get(object, first), second);
}

/* A library that only one side loaded is no change: the other side may have had no use for it. */
static json_t *software_changes(const gv_pool *before, const gv_pool *after)
{
    json_t *changes = json_array(), *now = NULL;
    const char *name = NULL;
    json_object_foreach(after->software, name, now) {
        json_t *then = json_object_get(before->software, name), *version = NULL;
        bool differs = then && json_array_size(then) != json_array_size(now);
        size_t i = 0;
        json_array_foreach(now, i, version)
            differs |= then && !gv_lists(then, json_string_value(version));
        if (differs)
            json_array_append_new(changes,
                                  json_pack("{ss sO sO}", "name", name, "before", then, "after", now));
    }
    return changes;
}

static gv_contrast add_pair(comparison *self, json_t *device, const json_t *now, const json_t *earlier_entry,
                            const json_t *then, const char *paired_by)
{
    const json_t *measurement = json_object_get(now, "measurement");
    const gv_workload *workload = gv_workload_of(measurement);
    gv_allowance allowance = gv_allowance_of(device, measurement);
    gv_estimate after = gv_group_estimate(now, allowance), before = gv_group_estimate(then, allowance);
    gv_contrast contrast = gv_contrast_of(after, before, allowance);
    double sense = workload && workload->is_latency ? -1 : 1;
    bool same_digest = json_equal(json_object_get(now, "digests"), json_object_get(then, "digests"));
    json_array_append_new(self->pairs,
                          json_pack("{ss ss ss ss ss ss sO? ss sf sf sf sf sf sb}", "device",
                                    gv_string(device, "id"), "name", gv_string(device, "name"), "against",
                                    gv_string(json_object_get(earlier_entry, "device"), "name"), "paired_by",
                                    paired_by, "workload", gv_string(measurement, "workload"), "backend",
                                    gv_string(measurement, "backend"), "params",
                                    json_object_get(measurement, "params"), "unit",
                                    gv_string(measurement, "unit"), "before", exp(sense * before.level),
                                    "after", exp(sense * after.level), "ratio", contrast.ratio, "low",
                                    contrast.low, "high", contrast.high, "digest_changed", !same_digest));
    if (!same_digest && strcmp(paired_by, "other_model") != 0)
        gv_add_evidence(
            gv_find_once(self->court->findings, GV_F_COMPARE_DIGEST, gv_string(device, "id"), NULL), "%s",
            gv_work_title(measurement).text);
    return contrast;
}

/* `earlier` is the same card's entry and its model's; either may be NULL. False if neither has this work. */
static bool compare_work(comparison *self, json_t *device, const char *key, const json_t *now,
                         const json_t *const earlier[2])
{
    size_t side = get(earlier[0], "work", key) ? 0 : 1;
    const json_t *then = get(earlier[side], "work", key);
    json_t *measurement = json_object_get(now, "measurement");
    gv_bound bound = gv_bound_of(device, measurement);
    if (!then)
        return false;
    gv_contrast contrast = add_pair(self, device, now, earlier[side], then, side ? "model" : "card");
    if (bound == GV_BY_MEMORY || bound == GV_BY_COMPUTE)
        gv_mark_judged(device, "baseline");
    if (!contrast.slower || bound == GV_NOT_A_SPEED)
        return true;
    gv_figure figure = gv_summon(self->court, device, measurement),
              usual = gv_figure_of(json_object_get(earlier[side], "device"),
                                   json_object_get(then, "measurement"), "");
    gv_convict(self->court->suspects,
               self->software_changed ? GV_F_SPEED_REGRESSION : GV_F_SPEED_BELOW_BASELINE, &figure,
               (gv_usual){usual.limit_mw, self->software_changed ? 0 : usual.seen.sm_mhz},
               "%.2f of %s earlier speed (95%%: %.2f to %.2f)", contrast.ratio, side ? "its model's" : "its",
               contrast.low, contrast.high);
    return true;
}

/* The earlier passes of a workload on a backend, at any revision and size. */
static bool worked(const json_t *entry, const json_t *what)
{
    const char *key = NULL;
    const json_t *group = NULL;
    json_object_foreach(json_object_get(entry, "work"), key, group)
        if (gv_is(json_object_get(group, "measurement"), "workload", gv_string(what, "workload")) &&
            gv_is(json_object_get(group, "measurement"), "backend", gv_string(what, "backend")))
            return true;
    return false;
}

/* A run's own faults are its findings already. A comparison takes them over, with their verdicts. */
static void carry_faults(comparison *self, const json_t *faults, const char *id, bool worked_before)
{
    size_t i = 0;
    const json_t *fault = NULL;
    json_array_foreach(self->court->suspects ? NULL : faults, i, fault) {
        if (gv_is(fault, "verdict", "slow") || gv_is(fault, "code", gv_catalogue[GV_F_SPEED_BUSY].code))
            continue;
        /* A fault between ranks has the job's scope only because no one node can be blamed. */
        bool answered = !gv_is(fault, "scope", "job") || (gv_starts_with(gv_string(fault, "code"), "mpi.") &&
                                                          !gv_is(fault, "verdict", "untested"));
        gv_code code = !answered       ? GV_F_COMPARE_NO_ANSWER
                       : worked_before ? GV_F_COMPARE_BROKEN
                                       : GV_F_COMPARE_STILL_BROKEN;
        json_t *finding = gv_find(self->court->findings, code, id, "%s [%s]", gv_string(fault, "message"),
                                  gv_string(fault, "code"));
        json_array_extend(json_object_get(finding, "evidence"), json_object_get(fault, "evidence"));
        gv_set_fix(finding, "%s", gv_string(fault, "fix"));
        if (code == GV_F_COMPARE_BROKEN && gv_verdict_named(gv_string(fault, "verdict"))) {
            json_object_set(finding, "verdict", json_object_get(fault, "verdict"));
            json_object_set(finding, "scope", json_object_get(fault, "scope"));
        }
    }
}

static bool had_fault(const json_t *entry, const json_t *faults)
{
    size_t i = 0, j = 0, repeated = 0;
    const json_t *now = NULL, *then = NULL;
    json_array_foreach(faults, i, now) {
        bool known = false;
        json_array_foreach(json_object_get(entry, "faults"), j, then)
            known |= gv_is(then, "code", gv_string(now, "code"));
        repeated += known;
    }
    return repeated == json_array_size(faults);
}

/* What used to pass and is now skipped, with no fault to show for it: OpenCL or a BLAS library has gone. */
static void check_skips(comparison *self, const json_t *device, const json_t *earlier)
{
    size_t i = 0;
    const json_t *skip = NULL;
    json_array_foreach(json_object_get(device, "skipped"), i, skip)
        if (gv_workload_of(skip) != &gv_peer &&
            worked(earlier, skip)) /* `peer` depends on the cards handed out */
            gv_add_evidence(
                gv_find_once(self->court->findings, GV_F_COMPARE_BROKEN, gv_string(device, "id"), NULL),
                "%s is now skipped: %s", gv_work_title(skip).text, gv_string(skip, "reason"));
}

/* A card that cannot be opened is described less fully, so it may match its model by name alone. */
static const json_t *earlier_model(const comparison *self, const json_t *card)
{
    const json_t *device = json_object_get(card, "device"), *model = NULL;
    const char *key = NULL;
    json_object_foreach(gv_number(device, "units") > 0 ? NULL : self->before->models, key, model)
        if (gv_is(json_object_get(model, "device"), "name", gv_string(device, "name")))
            return model;
    return json_object_get(self->before->models, gv_model_key(device).text);
}

static void compare_card(comparison *self, const char *card_key, const json_t *card)
{
    json_t *device = json_object_get(card, "device");
    const json_t *earlier[2] = {json_object_get(self->before->cards, card_key), earlier_model(self, card)};
    const json_t *faults = json_object_get(card, "faults"), *group = NULL;
    const char *key = NULL, *id = gv_string(device, "id");

    json_object_foreach(json_object_get(card, "work"), key, group) {
        const json_t *measurement = json_object_get(group, "measurement");
        if (!compare_work(self, device, key, group, earlier) &&
            (worked(earlier[0], measurement) || worked(earlier[1], measurement)))
            gv_add_evidence(gv_find_once(self->court->findings, GV_F_COMPARE_UNLIKE, id, NULL), "%s",
                            gv_work_title(measurement).text);
    }
    const json_t *past = earlier[0] ? earlier[0] : earlier[1];
    carry_faults(self, faults, id,
                 json_object_size(json_object_get(past, "work")) && !had_fault(past, faults));
    if (!faults)
        check_skips(self, device, past);
}

static void set_models_side_by_side(comparison *self, const char *model_key, const json_t *model)
{
    const char *other_key = NULL, *key = NULL;
    const json_t *other = NULL, *group = NULL;
    json_object_foreach(json_object_get(self->before->models, model_key) ? NULL : self->before->models,
                        other_key, other)
        json_object_foreach(json_object_get(model, "work"), key, group)
            if (get(other, "work", key))
                add_pair(self, json_object_get(model, "device"), group, other, get(other, "work", key),
                         "other_model");
}

json_t *gv_compare(gv_court *court, const gv_pool *before, const gv_pool *after)
{
    json_t *software = software_changes(before, after);
    comparison self = {court, before, after, json_array(), json_array_size(software) > 0};
    const char *key = NULL;
    const json_t *entry = NULL;
    bool anything_worked = false;
    json_object_foreach(after->cards, key, entry) {
        /* A list for each card keeps the search for its findings short. A run's card has some already. */
        gv_findings own = {court->suspects ? json_incref(court->findings->list) : json_array(),
                           court->findings->scheduler, gv_string(entry, "host")};
        self.court = &(gv_court){&own, court->suspects};
        compare_card(&self, key, entry);
        self.court = court;
        json_array_extend(court->findings->list, court->suspects ? NULL : own.list);
        json_decref(own.list);
    }
    json_object_foreach(after->models, key, entry)
        set_models_side_by_side(&self, key, entry);
    json_t *absent = NULL;
    json_object_foreach(before->cards, key, entry) {
        anything_worked |= json_object_size(json_object_get(entry, "work")) > 0;
        if (!court->suspects && !json_object_get(after->cards, key))
            gv_add_evidence(absent =
                                absent ? absent
                                       : gv_find_once(court->findings, GV_F_COMPARE_NOT_RETESTED, NULL, NULL),
                            "%s %s on %s", gv_string(json_object_get(entry, "device"), "name"),
                            gv_string(json_object_get(entry, "device"), "id"), gv_string(entry, "host"));
    }
    carry_faults(&self, after->faults, NULL, anything_worked);

    /* A baseline of other models is no baseline, though a comparison may be asked for just their ratios. */
    size_t i = 0, compared = 0;
    json_array_foreach(self.pairs, i, entry)
        compared += !court->suspects || !gv_is(entry, "paired_by", "other_model");
    if (!compared && !gv_verdict_of(court->findings, NULL))
        gv_find(court->findings, GV_F_COMPARE_NOTHING, NULL,
                "%zu earlier and %zu later result(s) have no work in common", before->results,
                after->results);
    return json_pack("{so so}", "pairs", self.pairs, "software", software);
}
