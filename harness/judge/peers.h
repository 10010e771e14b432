/* Holding like cards against each other, whether they share a node or a cluster. */
#ifndef GV_PEERS_H
#define GV_PEERS_H

#include "harness/judge/speed.h"

/* Finds those that are slower than their peers, and those whose digest is outvoted. Reorders `figures`. */
void gv_judge_peers(gv_figure **figures, size_t count, json_t *suspects);

#endif
