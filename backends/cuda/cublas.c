#include "backends/cuda/cublas.h"
#include "backends/cuda/toolkit.h"

typedef struct {
    GV_CUBLAS_FUNCTIONS(GV_API_POINTER)
} cublas_api;
#define GV_API cublas_api
static const gv_symbol symbols[] = {GV_CUBLAS_FUNCTIONS(GV_API_SYMBOL)};
static cublas_api blas;

static bool check(unsigned code, const char *call, gv_error *error)
{
    enum {
        ALLOC_FAILED = 3
    };
    return !code || gv_fail(error, code == ALLOC_FAILED ? GV_E_NO_MEMORY : GV_E_BLAS, call, 0,
                            "%s returned %u", call, code);
}
#define BLAS(call, ...) check(blas.call(__VA_ARGS__), #call, error)

static bool open_cublas(gv_cublas *handle, gv_library_info *library, gv_error *error)
{
    char path[PATH_MAX];
    int version = 0;
    if (!gv_find_toolkit_library("libcublas.so.", path))
        return gv_fail(error, GV_E_UNSUPPORTED, "dlopen", 0, "cuBLAS was not found");
    if (!gv_library_load(path, symbols, GV_COUNT(symbols), &blas, GV_E_BLAS, GV_E_BLAS, error))
        return false;
    gv_describe_library(library, "cublas", (const void *)blas.cublasCreate);
    if (!BLAS(cublasCreate, handle) || !BLAS(cublasGetVersion, *handle, &version))
        return false;
    GV_SET(library->version, "%d", version);
    return true;
}

/* cuBLAS is column-major, so the operands change places. Its default mode uses no TF32 for these calls. */
void gv_cublas_gemm(gv_cublas *handle, const gv_product *product, gv_library_info *library, gv_error *error)
{
    int n = (int)product->size;
    if (!*handle && !open_cublas(handle, library, error))
        return;
    if (product->fp64)
        BLAS(cublasDgemm, *handle, 0, 0, n, n, n, &(double){1}, product->b, n, product->a, n, &(double){0},
             product->c, n);
    else
        BLAS(cublasSgemm, *handle, 0, 0, n, n, n, &(float){1}, product->b, n, product->a, n, &(float){0},
             product->c, n);
}

void gv_cublas_close(gv_cublas handle, gv_error *error)
{
    if (handle)
        BLAS(cublasDestroy, handle);
}
