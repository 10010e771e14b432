#include "harness/judge/series.h"
#include "harness/judge/speed.h"

enum {
    LASTING = 3, /* slow rounds in a row that convict, though the card recovers */
    AT_THE_END = 2
};

static void follow_speed(gv_series *series, double seconds, const gv_figure *figure)
{
    gv_allowance allowance = gv_figure_allowance(figure);
    gv_contrast contrast = {0};
    if (series->early_count)
        contrast = gv_contrast_of(gv_figure_estimate(figure),
                                  gv_estimate_of(series->early, series->early_count, allowance), allowance);
    gv_streak *streak = &series->current;
    *streak = !contrast.slower ? (gv_streak){0}
                               : (gv_streak){streak->length + 1, streak->length ? streak->began : seconds,
                                             contrast.ratio, figure->seen};
    if (streak->length >= LASTING && streak->length > series->lasting.length)
        series->lasting = *streak;
    if (!contrast.slower && series->early_count < GV_EARLY_ROUNDS) {
        series->early[series->early_count++] = figure->reading;
        series->early_mhz = (unsigned)gv_max(series->early_mhz, figure->seen.sm_mhz);
    }
}

void gv_series_add(gv_series *series, double seconds, const gv_figure *figure)
{
    gv_moment moment = {.seconds = (float)seconds, .rounds = 1, .failed = figure ? 0 : 1};
    if (figure) {
        moment.speed = moment.slowest = (float)figure->reading.speed;
        moment.celsius = (float)figure->seen.celsius;
        moment.sm_mhz = (float)figure->seen.sm_mhz;
        series->medians[series->passed++ % GV_KEPT_ROUNDS] = figure->median;
    }
    if (figure && figure->has_speed)
        follow_speed(series, seconds, figure);
    gv_timeline_add(&series->timeline, moment);
}

void gv_series_describe(const gv_series *series, json_t *measurement)
{
    size_t count = gv_min(series->passed, GV_KEPT_ROUNDS);
    json_object_set_new(measurement, "timeline", gv_timeline_to_json(&series->timeline));
    if (count < 2)
        return;
    json_t *samples = json_array(), *share = json_object_get(measurement, "share_of_peak");
    double median = gv_median(series->medians, count);
    json_real_set(share, json_real_value(share) * median / gv_number(measurement, "median"));
    for (size_t i = series->passed - count; i < series->passed; i++)
        json_array_append_new(samples, json_real(series->medians[i % GV_KEPT_ROUNDS]));
    json_object_update_new(measurement,
                           json_pack("{sf so s[OO]}", "median", median, "samples", samples, "attempts",
                                     json_array_get(samples, count - 2), json_array_get(samples, count - 1)));
}

/* A CPU shares its memory with the whole machine, and a long run would meet that machine's worst hour. */
bool gv_series_can_convict(const gv_series *series, gv_figure figure)
{
    return series->passed > AT_THE_END && !figure.cpu && figure.bound < GV_BY_NEIGHBOURS;
}

void gv_judge_series(const gv_series *series, gv_figure figure)
{
    const gv_streak *streak = series->lasting.length ? &series->lasting : &series->current;
    if (streak->length < AT_THE_END)
        return;
    figure.bound = gv_series_can_convict(series, figure) ? figure.bound : GV_BY_NEIGHBOURS;
    figure.seen = streak->seen;
    figure.processes = streak->seen.others;
    gv_convict(NULL, GV_F_SPEED_DECLINE, &figure, (gv_usual){.sm_mhz = series->early_mhz},
               "%.0f%% slower than at the start, for %zu rounds from %.0f s on", 100 * (1 - streak->ratio),
               streak->length, streak->began);
}
