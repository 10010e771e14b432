/* The host side that `lbm`, `lbm-fp64` and `lbm2d` share. */
#ifndef GV_LATTICE_H
#define GV_LATTICE_H

#include "kernels/check.h"
#include "kernels/dump.h"

enum {
    GV_MAX_VELOCITIES = 19
};

typedef struct {
    size_t count;
    int32_t velocity[GV_MAX_VELOCITIES][3]; /* rest first, then opposite pairs */
    double weight[3];                       /* by squared speed */
} gv_stencil;

extern const gv_stencil gv_d3q19, gv_d2q9;

/* The problem to solve. */
typedef struct {
    const gv_stencil *stencil;
    size_t size[3], steps;
    double tau;
    bool fp64;
    bool channel; /* walls across y, and an acceleration along x */
    double force;
} gv_flow;

/*
 * How the output repeats along an axis, and the smaller lattice that models it. Where no period divides
 * the size, the input still repeats but for a seam, which disturbs `margin` cells on either side.
 */
typedef struct {
    size_t period, margin, model;
} gv_axis;

typedef struct {
    gv_flow flow;
    gv_axis axis[3];
    size_t width;                 /* bytes in a value */
    size_t first, planes, ghosts; /* along z: the part that is here, and the planes beside it on each side */
    size_t pitch, slot_rows;      /* values in a stored row, and rows in a velocity's slot */
    void *start;                  /* the input tile, [velocity][z][y][x] over the periods */
    void *start_on_device;
    gv_tile tile; /* the output, [velocity][z][y][x] over the model */
    gv_dump final;
} gv_lattice;

gv_flow gv_lbm_flow(const double *params);
gv_lattice gv_plan_lattice(const gv_flow *flow, const gv_task *task);
gv_needs gv_lattice_needs(const gv_flow *flow, const gv_task *task);
void gv_lattice_setup(gv_job *job, const gv_flow *flow);
double gv_lattice_sample(gv_job *job);
void gv_lattice_check(gv_job *job);
void gv_lattice_locate(const gv_job *job, size_t offset, char place[GV_PLACE_SIZE]);

/* Advances f[velocity][z][y][x] by flow->steps in float64. `spare` holds one velocity's worth. */
void gv_lattice_reference(const gv_flow *flow, double *f, double *spare);

static inline size_t gv_opposite(size_t velocity)
{
    return velocity ? ((velocity - 1) ^ 1) + 1 : 0;
}

#endif
