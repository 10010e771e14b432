/* `gemm` and `gemm-fp64`: the platform's BLAS library, on whole numbers whose product is exact. */
#include "kernels/check.h"

#include <math.h>

enum {
    SIZE
};
static const gv_key keys[] = {[SIZE] = {"size", 4096, 1, 16384, true}};
enum {
    PERIOD = 61,
    GPU_GROUP = 256
};

typedef struct {
    gv_product product;
    size_t width;
    double a[PERIOD][PERIOD], b[PERIOD][PERIOD], c[PERIOD][PERIOD];
} gemm_state;

extern const char gv_text_gemm[];

static gv_needs needs_for(const gv_task *task, bool fp64)
{
    size_t n = (size_t)task->params[SIZE], matrix = gv_round_up(n * n * (fp64 ? 8 : 4), 64);
    /* CLBlast makes padded copies of all three. */
    return (gv_needs){.total = 6 * matrix, .largest_buffer = 3 * matrix, .fp64 = fp64};
}

/* A's entries have too many bits for TF32, or in float64 for float32, so a cheaper format shows. */
static void generate(gemm_state *self, uint64_t random)
{
    size_t n = self->product.size;
    double largest = floor((self->product.fp64 ? 0x1p52 : 0x1p24) / (double)n);
    for (size_t i = 0; i < PERIOD; i++)
        for (size_t k = 0; k < PERIOD; k++) {
            self->a[i][k] = floor(largest * gv_random(&random));
            self->b[i][k] = floor(3 * gv_random(&random)) - 1;
        }
    for (size_t i = 0; i < PERIOD; i++)
        for (size_t k = 0; k < n; k++)
            for (size_t j = 0; j < PERIOD; j++)
                self->c[i][j] += self->a[i][k % PERIOD] * self->b[k % PERIOD][j];
}

static void setup_for(gv_job *job, bool fp64)
{
    gemm_state *self = job->state = gv_job_alloc(job, 1, sizeof *self);
    void *tiles = gv_job_alloc(job, (size_t)2 * PERIOD * PERIOD, sizeof(double));
    if (!self || !tiles)
        return;
    size_t n = (size_t)job->task.params[SIZE], group = gv_group(&job->task, GPU_GROUP),
           tile = (size_t)PERIOD * PERIOD;
    self->width = fp64 ? 8 : 4;
    self->product = (gv_product){.size = n, .fp64 = fp64};
    generate(self, job->task.seed);
    for (size_t i = 0; i < 2 * tile; i++)
        gv_store_real(tiles, i, fp64, (i < tile ? self->a : self->b)[i % tile / PERIOD][i % PERIOD]);
    gv_define(job, "SIZE", n);
    gv_define(job, "PERIOD", PERIOD);
    gv_define(job, "GROUP", group);
    gv_job_build(job, gv_text_gemm, fp64, gv_round_up(n * n * self->width, 64));
    void *on_device = gv_job_upload(job, tiles, 2 * tile * self->width);
    self->product.a = gv_device_alloc(job->device, job->output_bytes);
    self->product.b = gv_device_alloc(job->device, job->output_bytes);
    self->product.c = job->output;
    GV_LAUNCH(job->device, "repeat_tile", n, group, GV_BUFFER(self->product.a), GV_BUFFER(on_device),
              GV_VALUE(0));
    GV_LAUNCH(job->device, "repeat_tile", n, group, GV_BUFFER(self->product.b), GV_BUFFER(on_device),
              GV_VALUE(1));
    gv_poison(job);
    gv_device_gemm(job->device, &self->product, GV_COMPILE);
}

static double sample(gv_job *job)
{
    const gemm_state *self = job->state;
    gv_poison(job);
    gv_device_timer_start(job->device);
    GV_LAUNCH(job->device, "mark", 1, 1, GV_BUFFER(job->output));
    gv_device_gemm(job->device, &self->product, GV_KERNEL);
    GV_LAUNCH(job->device, "mark", 1, 1, GV_BUFFER(job->output));
    return 2e-9 * pow((double)self->product.size, 3) / gv_device_timer_stop(job->device);
}

static void check_row(gv_job *job, size_t offset, const void *row)
{
    const gemm_state *self = job->state;
    size_t n = self->product.size, i = offset / self->width / n;
    for (size_t j = 0, phase = 0; i < n && j < n; j++, phase = phase + 1 == PERIOD ? 0 : phase + 1) {
        double found = gv_load_real(row, j, self->product.fp64), wanted = self->c[i % PERIOD][phase];
        if (found != wanted)
            gv_expect(job, offset + j * self->width, found, wanted, fmax(1, fabs(wanted)), 0);
    }
}

static void check(gv_job *job)
{
    const gemm_state *self = job->state;
    size_t n = self->product.size, matrix = n * n * self->width;
    gv_scan(job, 0, n, n * self->width, check_row);
    if (job->output_bytes > matrix)
        gv_scan(job, matrix, 1, job->output_bytes - matrix, check_row);
    gv_digest(job, self->c, sizeof self->c); /* which every element has just been found to equal, or not */
}

static void locate(const gv_job *job, size_t offset, char place[GV_PLACE_SIZE])
{
    const gemm_state *self = job->state;
    size_t n = self->product.size, index = offset / self->width;
    gv_format(place, GV_PLACE_SIZE, "row %zu, column %zu", index / n, index % n);
}

#define GEMM_WORKLOAD(symbol, title, fp64)                                                                   \
    static gv_needs symbol##_needs(const gv_task *task)                                                      \
    {                                                                                                        \
        return needs_for(task, fp64);                                                                        \
    }                                                                                                        \
    static void symbol##_setup(gv_job *job)                                                                  \
    {                                                                                                        \
        setup_for(job, fp64);                                                                                \
    }                                                                                                        \
    const gv_workload symbol = {.name = (title),                                                             \
                                .unit = "GFLOP/s",                                                           \
                                .revision = 1,                                                               \
                                .bound = GV_BY_COMPUTE,                                                      \
                                .borrowed = true,                                                            \
                                .section = "gemm",                                                           \
                                .keys = keys,                                                                \
                                .key_count = GV_COUNT(keys),                                                 \
                                .cpu_size = 1024,                                                            \
                                .needs = symbol##_needs,                                                     \
                                .setup = symbol##_setup,                                                     \
                                .sample = sample,                                                            \
                                .check = check,                                                              \
                                .locate = locate}

GEMM_WORKLOAD(gv_gemm, "gemm", false);
GEMM_WORKLOAD(gv_gemm_fp64, "gemm-fp64", true);
