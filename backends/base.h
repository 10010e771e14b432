/* Small helpers and the error value that every layer shares. */
#ifndef GV_BASE_H
#define GV_BASE_H

#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GV_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define GV_SET(array, ...) gv_format(array, sizeof(array), __VA_ARGS__)
#define GV_APPEND(array, ...) gv_append(array, sizeof(array), __VA_ARGS__)
#define GV_MIB ((size_t)1 << 20)

/* Whose problem an error is. The harness turns each kind into a finding. */
typedef enum {
    GV_FINE,
    GV_E_ABSENT,       /* the driver or loader is not installed */
    GV_E_NO_DEVICE,    /* the driver works and does not offer the device */
    GV_E_DRIVER,       /* the driver is there and cannot be used */
    GV_E_NO_COMPILER,  /* no run-time compiler was found */
    GV_E_OLD_COMPILER, /* the compiler predates what gpuvet needs */
    GV_E_NEW_COMPILER, /* the compiler is too new for the driver */
    GV_E_NO_TARGET,    /* the compiler cannot build for this device */
    GV_E_COMPILE,      /* the kernels did not compile or load */
    GV_E_BUSY,         /* another process holds the device or its memory */
    GV_E_NO_MEMORY,
    GV_E_REFUSED,     /* a call was rejected; says nothing about the hardware */
    GV_E_DEVICE,      /* the device failed while working */
    GV_E_BLAS,        /* the BLAS library is there and does not work */
    GV_E_UNSUPPORTED, /* an optional library or feature is absent: a skip, not a fault */
    GV_E_HOST,        /* a file or process operation failed */
    /* Seen from outside, by the supervisor. */
    GV_E_CRASHED,
    GV_E_KILLED,
    GV_E_HUNG,
    GV_E_OVERTIME,
    GV_E_INTERRUPTED,
    GV_ERROR_KINDS
} gv_error_kind;

typedef struct {
    gv_error_kind kind;
    int code; /* the library's own number, or 0 */
    char call[48];
    char text[512];
} gv_error;

/* Records an error unless one is recorded already: the first is the cause. Returns false. */
bool gv_fail(gv_error *error, gv_error_kind kind, const char *call, int code, const char *format, ...)
    GV_PRINTF(5);

/* Zeroed host memory for the caller to free, or NULL with the error set. */
void *gv_calloc(size_t count, size_t size, gv_error *error);

/* Like snprintf, for text that may be cut short. */
void gv_format(char *text, size_t size, const char *format, ...) GV_PRINTF(3);
void gv_append(char *text, size_t size, const char *format, ...) GV_PRINTF(3);

bool gv_starts_with(const char *text, const char *prefix);

/* Takes a post from a semaphore if one comes within 50 ms. */
bool gv_await_post(sem_t *semaphore);

/* Seconds on a clock that all processes share and that never steps. */
double gv_now(void);

static inline size_t gv_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t gv_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t gv_divide_up(size_t value, size_t step)
{
    return (value + step - 1) / step;
}

static inline size_t gv_round_up(size_t value, size_t step)
{
    return gv_divide_up(value, step) * step;
}

#endif
