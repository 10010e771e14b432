/* A measurement reduced to what it takes to set it beside others, so that a cluster's worth fits in memory.
 */
#ifndef GV_FIGURE_H
#define GV_FIGURE_H

#include "backends/nvml/telemetry.h"
#include "harness/judge/measurement.h"

/* All text is interned. */
typedef struct {
    /* Two figures are like with like if these five are equal. */
    const char *model, *software;
    const char *name, *backend, *params; /* as "transfer to-pinned", "cuda" and "mib=32 seed=1 revision=1" */

    const char *device, *unit, *digest;
    double median;
    gv_reading reading;
    gv_bound bound;
    unsigned processes, limit_mw; /* others on the card, and its power limit */
    gv_telemetry seen;
    bool passed, has_speed, cpu, is_latency;
    bool echoed;    /* the card's other backend gave the same digest */
    bool small;     /* too few data to fill a card */
    bool has_peers; /* set by gv_judge_peers */

    gv_findings *findings; /* where a judge reports on it */
    json_t *pending;       /* in a run, the measurement, until it has been taken twice; else NULL */
} gv_figure;

/* `software` is any text that is equal just for the same software. */
gv_figure gv_figure_of(const json_t *device, const json_t *measurement, const char *software);

/* The same without its texts, which would pile up over a long run. */
gv_figure gv_round_figure(const json_t *device, const json_t *measurement);

gv_name gv_figure_title(const gv_figure *figure);
gv_allowance gv_figure_allowance(const gv_figure *figure);
gv_estimate gv_figure_estimate(const gv_figure *figure);

#endif
