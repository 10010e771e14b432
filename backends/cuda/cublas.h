/* Matrix products through cuBLAS, in the current context. */
#ifndef GV_CUBLAS_H
#define GV_CUBLAS_H

#include "backends/backend.h"
#include "backends/library.h"

typedef struct cublasContext *gv_cublas;

/* clang-format off */
#define GV_CUBLAS_GEMM(real) (gv_cublas, unsigned, unsigned, int, int, int, const real *, const real *, int, \
                              const real *, int, const real *, real *, int) /* NOLINT */
#define GV_CUBLAS_FUNCTIONS(X) \
    X(cublasCreate, _v2, true, unsigned, (gv_cublas *)) \
    X(cublasDestroy, _v2, true, unsigned, (gv_cublas)) \
    X(cublasGetVersion, _v2, true, unsigned, (gv_cublas, int *)) \
    X(cublasSgemm, _v2, true, unsigned, GV_CUBLAS_GEMM(float)) \
    X(cublasDgemm, _v2, true, unsigned, GV_CUBLAS_GEMM(double))
/* clang-format on */

/* Opens `*handle` at the first call. */
void gv_cublas_gemm(gv_cublas *handle, const gv_product *product, gv_library_info *library, gv_error *error);
void gv_cublas_close(gv_cublas handle, gv_error *error);

#endif
