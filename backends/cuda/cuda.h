/* What the CUDA backend offers beyond its table. */
#ifndef GV_CUDA_H
#define GV_CUDA_H

#include "backends/backend.h"

/* Loads an empty kernel as PTX, which shows whether the driver's JIT accepts the toolkit. */
void gv_cuda_try_jit(void *context, gv_error *error);

#endif
