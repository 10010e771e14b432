/* What changed between two sets of results. */
#ifndef GV_COMPARE_H
#define GV_COMPARE_H

#include "harness/judge/pool.h"
#include "harness/judge/speed.h"

/* Adds findings, and returns {"pairs": [...], "software": [...]}. */
json_t *gv_compare(gv_court *court, const gv_pool *before, const gv_pool *after);

#endif
