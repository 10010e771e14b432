#include "harness/fleet/fleet.h"

#include <stdlib.h>

gv_fleet gv_fleet_new(void)
{
    return (gv_fleet){.index = json_object(),
                      .models = json_object(),
                      .warnings = json_object(),
                      .pairs = json_object(),
                      .loose = {json_array(), &gv_schedulers[GV_NO_SCHEDULER], ""},
                      .excluded = json_array()};
}

void gv_subject_free(gv_subject *subject)
{
    GV_ALL(gv_track, track, subject->tracks, subject->track_count) {
        GV_ALL(gv_slot, slot, track->slots, track->slot_count) {
            free(slot->points);
            free(slot->figure);
            free(slot->timeline);
        }
        GV_ALL(gv_claim, claim, track->claims, track->claim_count)
            json_decref(claim->finding);
        free(track->slots);
        free(track->claims);
        json_decref(track->findings.list);
    }
    free(subject->tracks);
    free(subject);
}

void gv_fleet_release(gv_fleet *fleet)
{
    for (size_t i = 0; i < fleet->subject_count; i++)
        gv_subject_free(fleet->subjects[i]);
    for (size_t i = 0; i < fleet->source_count; i++) {
        json_decref(fleet->sources[i]->labels);
        free(fleet->sources[i]);
    }
    GV_ALL(gv_case, each, fleet->cases, fleet->case_count) {
        free(each->subjects);
        json_decref(each->stacks);
    }
    free(fleet->subjects);
    free(fleet->sources);
    free(fleet->cases);
    json_t *const owned[] = {fleet->index, fleet->models,     fleet->warnings,
                             fleet->pairs, fleet->loose.list, fleet->excluded};
    for (size_t i = 0; i < GV_COUNT(owned); i++)
        json_decref(owned[i]);
    *fleet = (gv_fleet){0};
}

const char *gv_model_label(const gv_fleet *fleet, const char *model)
{
    return gv_string(json_object_get(fleet->models, model), "label");
}

gv_name gv_subject_title(const gv_subject *subject)
{
    gv_name title;
    GV_SET(title.text, "%s", subject->node);
    if (subject->kind == GV_CARD)
        GV_APPEND(title.text, " card %u", subject->index);
    return title;
}

gv_entry *gv_fleet_entries(const gv_fleet *fleet, size_t *count)
{
    gv_entry *entries = gv_zeroed(1, sizeof *entries);
    *count = 0;
    for (size_t i = 0; i < fleet->subject_count; i++)
        GV_ALL(gv_track, track, fleet->subjects[i]->tracks, fleet->subjects[i]->track_count)
            GV_ALL(gv_slot, slot, track->slots, track->slot_count)
                if (slot->figure)
                    *GV_PUSH(entries, *count) = (gv_entry){fleet->subjects[i], track, slot};
    return entries;
}
