#include "harness/fleet/trends.h"
#include "harness/judge/speed.h"

#include <stdlib.h>
#include <string.h>

/* The same work on the same card in one job, under the job's first stack and under a later one. */
typedef struct {
    const gv_slot *first, *later;
} twins;

static const gv_slot *first_in_job(const gv_entry *entry)
{
    const gv_slot *own = entry->slot, *first = own;
    GV_ALL(gv_track, track, entry->card->tracks, *own->source->job ? entry->card->track_count : 0)
        GV_ALL(gv_slot, slot, track->slots, track->slot_count)
            if (slot->title == own->title && slot->figure->has_speed &&
                slot->figure->params == own->figure->params && slot->source->job == own->source->job &&
                slot->source->time < first->source->time)
                first = slot;
    return first;
}

static int by_change(const void *one, const void *other)
{
    const twins *a = one, *b = other;
    const char *const keys[][2] = {{a->later->figure->model, b->later->figure->model},
                                   {a->later->title, b->later->title},
                                   {a->later->figure->params, b->later->figure->params},
                                   {a->first->source->stack, b->first->source->stack},
                                   {a->later->source->stack, b->later->source->stack}};
    return gv_order_by(keys, GV_COUNT(keys));
}

/* Software slows every card of a model, so they are judged together, and one card's bad moment counts little.
 */
static void judge_change(const twins *like, size_t count)
{
    gv_reading before[GV_MAX_VALUES], after[GV_MAX_VALUES];
    size_t used = gv_min(count, GV_MAX_VALUES);
    for (size_t i = 0; i < used; i++) {
        before[i] = like[i].first->figure->reading;
        after[i] = like[i].later->figure->reading;
    }
    gv_allowance allowance = gv_figure_allowance(like->later->figure);
    gv_contrast contrast = gv_contrast_of(gv_estimate_of(after, used, allowance),
                                          gv_estimate_of(before, used, allowance), allowance);
    for (size_t i = 0; i < count && contrast.slower; i++)
        gv_convict(NULL, GV_F_SPEED_REGRESSION, like[i].later->figure, (gv_usual){0},
                   "%.2f of the speed under %s, over %zu card(s) (95%%: %.2f to %.2f)", contrast.ratio,
                   like->first->source->stack, count, contrast.low, contrast.high);
}

static void judge_history(const gv_entry *entry)
{
    const gv_slot *slot = entry->slot;
    const gv_figure *figure = slot->figure;
    gv_reading earlier[GV_MAX_VALUES];
    size_t count = 0;
    GV_ALL(gv_point, point, slot->points, slot->point_count)
        if (point->source->time < slot->source->time && point->params == figure->params &&
            point->reading.speed > 0)
            earlier[count++ % GV_MAX_VALUES] = point->reading;
    if (!count || figure->bound == GV_BY_NEIGHBOURS)
        return;
    gv_allowance allowance = gv_figure_allowance(figure);
    gv_contrast contrast =
        gv_contrast_of(gv_figure_estimate(figure),
                       gv_estimate_of(earlier, gv_min(count, GV_MAX_VALUES), allowance), allowance);
    if (contrast.slower && !gv_verdict_of(figure->findings, NULL))
        gv_add_evidence(gv_find_once(figure->findings, GV_F_SPEED_HISTORY, figure->device, NULL),
                        "%s: %.2f of its speed in %zu earlier result(s)", slot->title, contrast.ratio, count);
}

void gv_judge_trends(const gv_entry *entries, size_t count)
{
    twins *all = NULL;
    size_t found = 0;
    GV_ALL(const gv_entry, entry, entries, count) {
        if (!entry->slot->figure->has_speed)
            continue;
        judge_history(entry);
        const gv_slot *first = first_in_job(entry);
        if (first != entry->slot)
            *GV_PUSH(all, found) = (twins){first, entry->slot};
    }
    if (found)
        qsort(all, found, sizeof *all, by_change);
    GV_RUNS(first, end, all, found, by_change)
        judge_change(all + first, end - first);
    free(all);
}
