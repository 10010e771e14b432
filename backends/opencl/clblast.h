/* Matrix products through CLBlast, which is opened at run time. */
#ifndef GV_CLBLAST_H
#define GV_CLBLAST_H

#include "backends/library.h"
#include "backends/opencl/api.h"

/* clang-format off */
#define GV_CLBLAST_GEMM(real) (unsigned, unsigned, unsigned, size_t, size_t, size_t, real, cl_mem, size_t, size_t, \
                               cl_mem, size_t, size_t, real, cl_mem, size_t, size_t, cl_command_queue *, cl_event *)
#define GV_CLBLAST_FUNCTIONS(X) \
    X(CLBlastSgemm, , true, int, GV_CLBLAST_GEMM(float)) \
    X(CLBlastDgemm, , true, int, GV_CLBLAST_GEMM(double)) \
    X(CLBlastClearCache, , true, int, (void))
/* clang-format on */
enum {
    GV_CLBLAST_ROW_MAJOR = 101,
    GV_CLBLAST_AS_IS = 111
};

void gv_clblast_gemm(cl_command_queue queue, const gv_product *product, gv_library_info *library,
                     gv_error *error);
/* Drops the programs that CLBlast keeps, which would hold on to the context. */
void gv_clblast_close(void);

#endif
