#include "harness/judge/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double sigmas_per_mad = 1.4826, median_penalty = M_PI / 2; /* both for a normal distribution */

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double gv_median(const double *values, size_t count)
{
    double sorted[GV_MAX_VALUES];
    qsort(memcpy(sorted, values, count * sizeof *values), count, sizeof *sorted, ascending);
    return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : 0;
}

/* A standard deviation that a few outliers do not move. */
static double spread(const double *values, size_t count)
{
    double distances[GV_MAX_VALUES] = {0}, median = gv_median(values, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - median);
    return sigmas_per_mad * gv_median(distances, count);
}

bool gv_is_steady(const double *speeds, size_t count, double share)
{
    double median = gv_median(speeds, count);
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        near += fabs(speeds[i] - median) <= share * median;
    return 4 * near >= 3 * count;
}

gv_reading gv_reading_of(const double *speeds, size_t count)
{
    double median = gv_median(speeds, count);
    return (gv_reading){median, spread(speeds, count) / median * sqrt(median_penalty / (double)count)};
}

gv_estimate gv_estimate_of(const gv_reading *runs, size_t count, gv_allowance allowance)
{
    double levels[GV_MAX_VALUES] = {0}, noise = 0;
    for (size_t i = 0; i < count; i++) {
        levels[i] = log(runs[i].speed);
        noise += runs[i].noise * runs[i].noise / (double)count;
    }
    double between = fmax(allowance.wander, count > 2 ? spread(levels, count) : 0);
    return (gv_estimate){gv_median(levels, count),
                         (between * between + noise) * (count > 2 ? median_penalty : 1) / (double)count};
}

static int faster_first(const void *a, const void *b)
{
    double x = ((const gv_estimate *)a)->level, y = ((const gv_estimate *)b)->level;
    return (x < y) - (x > y);
}

gv_estimate gv_faster_half(gv_estimate *peers, size_t count)
{
    qsort(peers, count, sizeof *peers, faster_first);
    size_t half = (count + 1) / 2;
    gv_estimate a = peers[(half - 1) / 2], b = peers[half / 2];
    return (gv_estimate){(a.level + b.level) / 2, (a.variance + b.variance) / 2};
}

gv_contrast gv_contrast_of(gv_estimate speed, gv_estimate reference, gv_allowance allowance)
{
    double gap = speed.level - reference.level, error = sqrt(speed.variance + reference.variance);
    return (gv_contrast){exp(gap), exp(gap - 1.96 * error), exp(gap + 1.96 * error),
                         exp(gap) < 1 - allowance.margin && -gap > 3 * error};
}
