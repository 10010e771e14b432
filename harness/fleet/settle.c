/* From what the results say to what stands now. */
#include "harness/fleet/trends.h"
#include "harness/judge/peers.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLEAN_LAUNCHES = 10, /* that clear a fault of gpuvet-mpi's */
    SWAP_SECONDS = 600   /* no card is replaced faster */
};

static int by_place(const void *one, const void *other)
{
    const gv_subject *a = *(gv_subject *const *)one, *b = *(gv_subject *const *)other;
    int order = strverscmp(a->node, b->node);
    order = order ? order : (int)a->kind - (int)b->kind;
    order = order ? order : strcmp(a->pci, b->pci);
    return order ? order : strverscmp(a->id, b->id);
}

static int by_socket(const void *one, const void *other)
{
    const gv_subject *a = *(gv_subject *const *)one, *b = *(gv_subject *const *)other;
    return a->node != b->node || a->kind != b->kind || strcmp(a->pci, b->pci) != 0;
}

/* A card at whose address another has since been seen is out of the cluster, and its faults with it. */
static void drop_replaced(gv_fleet *fleet)
{
    gv_subject **subjects = fleet->subjects;
    size_t kept = 0;
    GV_RUNS(first, end, subjects, fleet->subject_count, by_socket) {
        const gv_subject *newest = subjects[first];
        for (size_t i = first; i < end; i++)
            newest = subjects[i]->time > newest->time ? subjects[i] : newest;
        for (size_t i = first; i < end && *newest->pci && gv_starts_with(newest->id, "GPU-"); i++) {
            gv_subject *card = subjects[i];
            card->replaced = gv_starts_with(card->id, "GPU-") && card->time + SWAP_SECONDS < newest->time;
            if (card->replaced)
                gv_add_evidence(gv_find_once(&fleet->loose, GV_F_CARD_REPLACED, NULL, NULL),
                                "%s on %s, by %s", card->id, card->node, newest->id);
        }
    }
    for (size_t i = 0; i < fleet->subject_count; i++)
        if (subjects[i]->replaced)
            gv_subject_free(subjects[i]);
        else
            subjects[kept++] = subjects[i];
    fleet->subject_count = kept;
}

static void label_models(json_t *models)
{
    const char *key = NULL, *other_key = NULL;
    json_t *model = NULL, *other = NULL;
    json_object_foreach(models, key, model) {
        gv_name label;
        bool ambiguous = false;
        json_object_foreach(gv_number(model, "units") > 0 ? models : NULL, other_key, other)
            ambiguous |= other != model && gv_number(other, "units") > 0 &&
                         gv_is(other, "name", gv_string(model, "name"));
        GV_SET(label.text, "%.400s", gv_string(model, "name"));
        if (ambiguous)
            GV_APPEND(label.text, " (%.0f units, %.0f GiB%s%s)", gv_number(model, "units"),
                      gv_number(model, "memory") * 0x1p-30, *gv_string(model, "ecc") ? ", ECC " : "",
                      gv_string(model, "ecc"));
        json_object_set_new(model, "label", gv_json_text(label.text));
    }
}

static bool tested_since(const gv_track *track, const gv_claim *claim, const char *need)
{
    size_t due = claim->source->relaunched ? CLEAN_LAUNCHES : 1;
    GV_ALL(gv_slot, slot, track->slots, track->slot_count) {
        size_t later = 0;
        bool covers = strcmp(slot->title, need) == 0 ||
                      (slot->figure && (strcmp(need, "*") == 0 || strcmp(need, slot->figure->backend) == 0));
        GV_ALL(gv_point, point, slot->points, covers ? slot->point_count : 0)
            later += point->source->time > claim->source->time;
        if (later >= due)
            return true;
    }
    return false;
}

static bool stands(const gv_track *track, const gv_claim *claim)
{
    /* What is no answer, or no fault, gives way to any later result. */
    gv_verdict verdict = gv_verdict_named(gv_string(claim->finding, "verdict"));
    if (verdict == GV_OK || verdict == GV_UNTESTED || verdict == GV_BUSY)
        return claim->source->time >= track->latest->time;
    char need[sizeof(gv_name)];
    GV_EACH(need, claim->needs, "\n")
        if (!tested_since(track, claim, need))
            return true;
    return false;
}

static json_t *first_with_code(const json_t *findings, const json_t *like)
{
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach(findings, i, finding)
        if (gv_is(finding, "code", gv_string(like, "code")) &&
            gv_is(finding, "program", gv_string(like, "program")))
            return finding;
    return NULL;
}

/* A track gets one finding of a code, with the evidence of all. */
static void uphold(gv_track *track, const gv_claim *claim)
{
    json_t *known = first_with_code(track->findings.list, claim->finding), *line = NULL;
    size_t i = 0;
    if (!gv_is(claim->finding, "severity", "fault")) {
        json_array_append(track->findings.list, known ? NULL : claim->finding);
    } else if (!known) {
        json_t *copy = json_deep_copy(claim->finding);
        json_object_set_new(copy, "time", json_string(claim->source->stamp));
        json_array_append_new(track->findings.list, copy);
    } else {
        json_array_foreach(json_object_get(claim->finding, "evidence"), i, line) {
            const char *text = json_is_string(line) ? json_string_value(line) : "";
            gv_name subject;
            GV_SET(subject.text, "%.*s", (int)gv_min(strcspn(text, ":") + 1, sizeof subject), text);
            if (!gv_has_evidence(known, subject.text))
                gv_add_evidence(known, "%s", text);
        }
    }
}

static void settle_track(gv_subject *subject, gv_track *track)
{
    gv_findings *findings = &track->findings;
    bool measured = false;
    GV_ALL(gv_claim, claim, track->claims, track->claim_count)
        if (stands(track, claim))
            uphold(track, claim);
    /* Whoever wrote the file, a failed check is never `ok`, nor is a card that was not measured. */
    GV_ALL(gv_slot, slot, track->slots, track->slot_count) {
        measured |= slot->figure != NULL;
        if (slot->figure && !slot->figure->passed && !slot->source->relaunched &&
            gv_verdict_of(findings, NULL) < GV_INCOMPATIBLE)
            gv_find(findings, GV_F_RESULT_WRONG, subject->id, "%s: its check failed", slot->title);
    }
    if (subject->kind == GV_CARD && !measured && !gv_verdict_of(findings, NULL))
        gv_find(findings, GV_F_RUN_NOTHING, subject->id, "no result has a measurement of it");
    track->verdict = gv_verdict_of(findings, NULL);
    subject->verdict = gv_max(subject->verdict, track->verdict);
    subject->tested |=
        measured || (subject->kind == GV_CARD && track->verdict > GV_BUSY && track->verdict != GV_MISSING);
}

static void judge_figures(const gv_fleet *fleet)
{
    size_t count = 0;
    gv_entry *entries = gv_fleet_entries(fleet, &count);
    gv_figure **figures = gv_zeroed(count, sizeof(gv_figure *));
    for (size_t i = 0; i < count; i++) {
        figures[i] = entries[i].slot->figure;
        figures[i]->findings = &entries[i].track->findings;
    }
    gv_judge_peers(figures, count, NULL);
    gv_judge_trends(entries, count);
    free(figures);
    free(entries);
}

/* A node's fault is a case of its own. Others share one if they have the same cause. */
static void file_case(gv_fleet *fleet, json_t *known, const gv_subject *subject, const char *stack,
                      const json_t *finding)
{
    char key[2048];
    const char *code = gv_string(finding, "code"),
               *first = json_string_value(json_array_get(json_object_get(finding, "evidence"), 0));
    GV_SET(key, "%s|%s|", code, gv_string(finding, "program"));
    if (gv_is(finding, "severity", "fault") && gv_is(finding, "scope", "node"))
        GV_APPEND(key, "%p", (const void *)subject);
    else if (gv_is(finding, "severity", "fault"))
        GV_APPEND(key, "%s|%s", subject ? subject->name : "",
                  first && !gv_starts_with(code, "speed.") ? first : "");
    if (!json_object_get(known, key)) {
        json_object_set_new_nocheck(known, key, json_integer((json_int_t)fleet->case_count));
        *GV_PUSH(fleet->cases, fleet->case_count) = (gv_case){.finding = finding, .stacks = json_array()};
    }
    gv_case *entry = &fleet->cases[gv_count(known, key)];
    if (subject && (!entry->subject_count || entry->subjects[entry->subject_count - 1] != subject))
        *GV_PUSH(entry->subjects, entry->subject_count) = subject;
    gv_add_distinct(entry->stacks, stack);
}

static int rank_of(const gv_case *entry)
{
    return (int)gv_verdict_named(gv_string(entry->finding, "verdict")) +
           !gv_is(entry->finding, "severity", "note");
}

static int worst_first(const void *one, const void *other)
{
    const gv_case *a = one, *b = other;
    int order = rank_of(b) - rank_of(a);
    order = order || !a->subject_count || !b->subject_count ? order : by_place(a->subjects, b->subjects);
    return order ? order : strcmp(gv_string(a->finding, "code"), gv_string(b->finding, "code"));
}

static void file_cases(gv_fleet *fleet)
{
    json_t *known = json_object(), *finding = NULL;
    const char *excluded = NULL;
    size_t f = 0;
    for (size_t i = 0; i < fleet->subject_count; i++) {
        const gv_subject *subject = fleet->subjects[i];
        GV_ALL(gv_track, track, subject->tracks, subject->track_count)
            json_array_foreach(track->findings.list, f, finding) {
                file_case(fleet, known, subject, track->latest->stack, finding);
                if (gv_is(finding, "severity", "fault") && gv_is(finding, "scope", "node") &&
                    subject->kind != GV_TEAM && subject->node != excluded) {
                    excluded = subject->node;
                    json_array_append_new(fleet->excluded, json_stringn(excluded, strcspn(excluded, ".")));
                }
            }
    }
    json_array_foreach(fleet->loose.list, f, finding)
        file_case(fleet, known, NULL, "", finding);
    json_decref(known);
    if (fleet->case_count)
        qsort(fleet->cases, fleet->case_count, sizeof *fleet->cases, worst_first);
}

static void count_cards(gv_fleet *fleet)
{
    gv_subject *node = NULL;
    size_t seen = 0;
    for (size_t i = 0; i < fleet->subject_count; i++) {
        gv_subject *subject = fleet->subjects[i];
        if (subject->kind == GV_NODE) {
            node = subject;
            seen = 0;
            fleet->nodes++;
            fleet->cards += node->expected;
        } else if (subject->kind == GV_CARD && node && ++seen > node->expected) {
            node->expected++;
            fleet->cards++;
        }
        fleet->tested += subject->tested;
        fleet->verdict = gv_max(fleet->verdict, subject->verdict);
    }
}

void gv_fleet_settle(gv_fleet *fleet)
{
    if (fleet->subject_count)
        qsort(fleet->subjects, fleet->subject_count, sizeof(gv_subject *), by_place);
    drop_replaced(fleet);
    label_models(fleet->models);
    for (size_t i = 0; i < fleet->subject_count; i++)
        GV_ALL(gv_track, track, fleet->subjects[i]->tracks, fleet->subjects[i]->track_count) {
            track->findings.list = json_array();
            track->findings.host = fleet->subjects[i]->node;
        }
    judge_figures(fleet);
    for (size_t i = 0; i < fleet->subject_count; i++)
        GV_ALL(gv_track, track, fleet->subjects[i]->tracks, fleet->subjects[i]->track_count)
            settle_track(fleet->subjects[i], track);
    count_cards(fleet);
    if (!fleet->tested && !fleet->verdict && !gv_verdict_of(&fleet->loose, NULL))
        gv_find(&fleet->loose, GV_F_REPORT_NOTHING, NULL, "%zu result file(s) were read",
                fleet->result_count);
    fleet->verdict = gv_max(fleet->verdict, gv_verdict_of(&fleet->loose, NULL));
    file_cases(fleet);
}
