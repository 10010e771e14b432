/* Holding a card against itself: on another software stack, and in its own history. */
#ifndef GV_TRENDS_H
#define GV_TRENDS_H

#include "harness/fleet/fleet.h"

void gv_judge_trends(const gv_entry *entries, size_t count);

#endif
