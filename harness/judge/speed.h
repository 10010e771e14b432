/* Judging speed: what a shortfall means, and the yardsticks that one run has. */
#ifndef GV_SPEED_H
#define GV_SPEED_H

#include "harness/judge/figure.h"

typedef struct {
    gv_findings *findings;
    /* For a run, which convicts only on a second measurement: collects those still due one. Else NULL. */
    json_t *suspects;
} gv_court;

/* The power limit and the clock of what a figure is held against; 0 where they are not known. */
typedef struct {
    unsigned limit_mw, sm_mhz;
} gv_usual;

/* A figure that reports to this court. */
gv_figure gv_summon(gv_court *court, const json_t *device, json_t *measurement);

/* Holds a run's cards against each other and their hardware. Adds to each device's `speed_judged_by`. */
void gv_judge_speed(gv_court *court, json_t *devices);

/*
 * Reports a shortfall, under `code` unless the neighbours, another process or a lower power limit accounts
 * for it. A card gets one finding of a code, with a line for each workload.
 */
void gv_convict(json_t *suspects, gv_code code, const gv_figure *figure, gv_usual usual, const char *format,
                ...) GV_PRINTF(5);

void gv_mark_judged(json_t *device, const char *yardstick);

#endif
