/* A libcublas for the simulated driver: plain loops over copies of the matrices. */
#include "tests/sim/scenario.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum {
    NOT_INITIALIZED = 1,
    INVALID_VALUE = 7
};

unsigned cublasCreate_v2(void **handle)
{
    sim_fault *fault = &sim_the_node()->fault;
    *handle = sim_strikes(fault, __func__) ? NULL : malloc(1);
    return *handle ? 0 : (unsigned)fault->code;
}

unsigned cublasDestroy_v2(void *handle)
{
    free(handle);
    return 0;
}

unsigned cublasGetVersion_v2(void *handle, int *version)
{
    *version = 120900;
    return handle ? 0 : NOT_INITIALIZED;
}

/* The fault `at = tf32` keeps ten bits of each operand's mantissa. */
static double operand(const void *matrix, size_t index, size_t width, bool tf32)
{
    uint32_t bits = 0;
    float single = 0;
    if (width == sizeof(double))
        return ((const double *)matrix)[index];
    memcpy(&bits, (const float *)matrix + index, sizeof bits);
    bits &= tf32 ? 0xFFFFE000 : 0xFFFFFFFF;
    memcpy(&single, &bits, sizeof bits);
    return single;
}

/* Column-major, as cuBLAS is. */
static unsigned multiply(size_t n, size_t width, const void *a, const void *b, void *c)
{
    size_t bytes = n * n * width;
    char *host = malloc(3 * bytes);
    bool tf32 = sim_strikes(&sim_the_node()->fault, "tf32");
    bool read = cuMemcpyDtoH(host, (CUdeviceptr)a, bytes) == 0 &&
                cuMemcpyDtoH(host + bytes, (CUdeviceptr)b, bytes) == 0;
    for (size_t at = 0; read && at < n * n; at++) {
        double sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += operand(host, k * n + at % n, width, tf32) *
                   operand(host + bytes, at / n * n + k, width, tf32);
        if (width == sizeof(double))
            ((double *)(host + 2 * bytes))[at] = sum;
        else
            ((float *)(host + 2 * bytes))[at] = (float)sum;
    }
    bool written = read && cuMemcpyHtoD((CUdeviceptr)c, host + 2 * bytes, bytes) == 0;
    free(host);
    return written ? 0 : INVALID_VALUE;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type */
#define GEMM(name, real)                                                                                     \
    unsigned name(void *handle, unsigned turn_a, unsigned turn_b, int m, int n, int k, const real *alpha,    \
                  const real *a, int lda, const real *b, int ldb, const real *beta, real *c, int ldc)        \
    {                                                                                                        \
        bool plain = handle && !turn_a && !turn_b && m == n && k == n && lda == n && ldb == n && ldc == n && \
                     *alpha == 1 && *beta == 0;                                                              \
        return plain ? multiply((size_t)n, sizeof(real), a, b, c) : INVALID_VALUE;                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
GEMM(cublasSgemm_v2, float)
GEMM(cublasDgemm_v2, double)
