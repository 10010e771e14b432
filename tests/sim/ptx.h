/* Running PTX on the host, by translating it line for line to C. */
#ifndef SIM_PTX_H
#define SIM_PTX_H

#include "tests/sim/machine.h"

/* The kernels of a module, ending with an unnamed one. What is not understood aborts the process. */
const sim_kernel *sim_load_ptx(const char *ptx);

#endif
