/* Collecting the facts. Whatever could hang or crash is done in a child. */
#ifndef GV_GATHER_H
#define GV_GATHER_H

#include "harness/diagnose/inventory.h"

/*
 * Surveys the host and takes its inventory; NULL if memory ran out. It also sets this process's
 * CUDA_VISIBLE_DEVICES to the grant, so that no later child sees another job's card.
 */
gv_inventory *gv_gather(gv_facts *facts, double deadline);

/* Opens a context on each granted NVIDIA card and loads a kernel as PTX, but launches nothing. */
void gv_gather_trials(gv_facts *facts, const gv_inventory *inventory, double deadline);

#endif
