/* Any number of results, grouped by card and by model so that two sets can be compared. */
#ifndef GV_POOL_H
#define GV_POOL_H

#include "harness/judge/measurement.h"

/*
 * cards, models: {key: {"device": the latest entry, "work": {work key: group}, "faults": [findings]}}
 * a group:       {"measurement": the latest, "runs": [[speed, noise]], "digests": [text]}
 * software:      {name: [versions]}
 */
typedef struct {
    size_t results;
    json_t *cards, *models, *software;
    json_t *faults; /* about no one card */
} gv_pool;

gv_pool gv_pool_new(void);
void gv_pool_add(gv_pool *pool, const json_t *result);
void gv_pool_release(gv_pool *pool);

/*
 * Adds a result file, or those of a folder; with `label` (KEY=VALUE), only those that have it. A file that
 * cannot be read is an error if it was named, and in a folder a finding.
 */
bool gv_pool_load(gv_pool *pool, const char *path, const char *label, gv_findings *findings, gv_error *error);

gv_estimate gv_group_estimate(const json_t *group, gv_allowance allowance);

#endif
