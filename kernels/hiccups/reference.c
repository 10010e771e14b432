/* Local enrichment as it is defined, offset by offset, in float64. */
#include "kernels/hiccups/hiccups.h"

#include <math.h>
#include <stdlib.h>

/* The product of a pixel's two weights, or NaN if the pixel is not valid. */
static double balance(const gv_contacts *map, long i, long j)
{
    if (i < 0 || j < i || j >= (long)map->bins || j - i >= (long)map->band || !isfinite(map->expected[j - i]))
        return NAN;
    return (double)map->weights[(uint32_t)i % (uint32_t)map->period] *
           map->weights[(uint32_t)j % (uint32_t)map->period];
}

static double count_at(const gv_contacts *map, long i, long j)
{
    return map->counts[(uint32_t)i % (uint32_t)map->period * map->band + (size_t)(j - i)];
}

void gv_reference_lambdas(const gv_contacts *map, size_t row, size_t d, double lambdas[GV_MASKS])
{
    long i = (long)row, j = (long)(row + d);
    double observed[GV_MASKS] = {0}, expected[GV_MASKS] = {0}, own = balance(map, i, j);
    for (int a = -map->window; a <= map->window && isfinite(own); a++)
        for (int b = -map->window; b <= map->window; b++) {
            double weight = balance(map, i + a, j + b);
            if (!isfinite(weight) || (abs(a) <= map->peak && abs(b) <= map->peak))
                continue;
            const bool member[GV_MASKS] = {a != 0 && b != 0, a > 0 && b < 0, abs(a) <= 1, abs(b) <= 1};
            for (int mask = 0; mask < GV_MASKS; mask++)
                if (member[mask]) {
                    observed[mask] += count_at(map, i + a, j + b) * weight;
                    expected[mask] += map->expected[j + b - i - a];
                }
        }
    for (int mask = 0; mask < GV_MASKS; mask++)
        lambdas[mask] = expected[mask] > 0 ? observed[mask] / expected[mask] * map->expected[d] / own : NAN;
}

bool gv_reference_peak(const gv_contacts *map, size_t i, size_t d, const float lambdas[GV_MASKS])
{
    double largest = 0;
    for (int mask = 0; mask < GV_MASKS; mask++) {
        if (!isfinite(lambdas[mask]))
            return false;
        largest = fmax(largest, lambdas[mask]);
    }
    int k = 0;
    while (k < GV_THRESHOLDS - 1 && exp2(k / 3.0) < largest)
        k++;
    return count_at(map, (long)i, (long)(i + d)) > map->thresholds[k];
}
