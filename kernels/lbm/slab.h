/*
 * `lbm` on a slab of its cube: some planes along z, and a ghost plane on either side. An odd step reaches
 * into the ghosts, so after an even step they are filled from the neighbours' edges, and after an odd one
 * sent back.
 */
#ifndef GV_SLAB_H
#define GV_SLAB_H

#include "kernels/workload.h"

enum {
    GV_BELOW,
    GV_ABOVE,
    GV_SIDES
};

/* The same for every slab of a cube. */
typedef struct {
    size_t halo, tile; /* bytes */
    size_t exchanges;  /* in one sample; the nth follows step n */
    double updates;
} gv_slab_sizes;
gv_slab_sizes gv_size_slabs(const gv_task *task);

/* What goes to the neighbour on a side after `steps` steps, and what comes from it. */
void gv_read_halo(gv_job *job, size_t steps, int side, void *to);
void gv_write_halo(gv_job *job, size_t steps, int side, const void *from);

/* After a check: the repeating tile, with zeros where the slab holds no copy. Their OR is the whole tile. */
void gv_export_tile(const gv_job *job, void *to);
/* Holds the slab's part against the whole tile, and takes the digest that one device would. */
void gv_accept_tile(gv_job *job, const void *whole);

#endif
