/* The state of the simulated libcuda, shared by its two halves. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "tests/sim/machine.h"
#include "tests/sim/scenario.h"

#include <cuda.h>

struct CUctx_st {
    sim_device device;
    int references, lock;
    CUresult sticky;
    double clock; /* virtual seconds of work done */
    size_t modules, events, allocated, pinned;
    unsigned peers; /* as bits, by card number */
    bool timing;
    sim_buffer buffers[SIM_MAX_BUFFERS];
};

extern CUcontext sim_current;

/* The scenario's error for this call, or what is wrong with making it now. */
CUresult sim_enter(const char *call, bool needs_context);
/* Logs a misuse, which fails the test, and returns `code`. */
CUresult sim_violation(CUresult code, const char *call, const char *what);

#define SIM_ENTER(needs_context)                                                                             \
    CUresult refusal = sim_enter(__func__, needs_context);                                                   \
    if (refusal)                                                                                             \
    return refusal

#define SIM_REQUIRE(condition, code)                                                                         \
    if (!(condition))                                                                                        \
    return sim_violation(code, __func__, #condition)

#endif
