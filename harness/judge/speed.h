/* Judging speed within one run: against a card's peers, and against its own hardware. */
#ifndef GV_SPEED_H
#define GV_SPEED_H

#include "harness/judge/measurement.h"

typedef struct {
    gv_findings *findings;
    /* For a run, which convicts only on a second measurement: collects those still due one. Else NULL. */
    json_t *suspects;
} gv_court;

/* Also adds to each device's `speed_judged_by`. */
void gv_judge_speed(gv_court *court, json_t *devices);

/*
 * Reports a shortfall, under `code` unless the neighbours, another process or a lower power limit than
 * `usual_limit_mw` accounts for it. A card gets one finding of a code, with a line for each workload.
 */
void gv_convict(gv_court *court, gv_code code, const json_t *device, json_t *measurement,
                double usual_limit_mw, const char *format, ...) GV_PRINTF(6);

void gv_mark_judged(json_t *device, const char *yardstick);

#endif
