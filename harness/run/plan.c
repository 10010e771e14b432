#include "harness/run/plan.h"

typedef struct {
    uint64_t total, buffer;
    bool fp64;
} room;

static room room_on(const gv_plan *plan)
{
    /* The driver, the context and a display take their part first. */
    uint64_t memory = plan->card->info.memory ? plan->card->info.memory : UINT64_MAX;
    room limit = {
        .total = memory - memory / 16 - gv_min(memory / 4, 512 * GV_MIB), .buffer = UINT64_MAX, .fp64 = true};
    for (size_t i = 0; i < GV_BACKEND_COUNT; i++)
        if (plan->backends[i] && plan->card->via[i]) {
            limit.buffer = gv_min(limit.buffer, plan->card->via[i]->max_buffer);
            limit.fp64 &= plan->card->via[i]->fp64;
        }
    return limit;
}

static bool fits(const gv_workload *workload, gv_task task, size_t size, room limit)
{
    task.params[0] = (double)size;
    gv_needs needs = workload->needs(&task);
    return needs.total <= limit.total && needs.largest_buffer <= limit.buffer;
}

/* 0 if not even the least does. */
static size_t largest_that_fits(const gv_workload *workload, const gv_task *task, room limit)
{
    size_t low = (size_t)workload->keys[0].least, high = (size_t)task->params[0];
    if (!fits(workload, *task, low, limit))
        return 0;
    while (low + 1 < high) {
        size_t middle = (low + high) / 2;
        *(fits(workload, *task, middle, limit) ? &low : &high) = middle;
    }
    return low;
}

static bool refuse_size(const gv_plan *plan, size_t w, size_t fitting, room limit, gv_error *error)
{
    const gv_workload *workload = gv_workloads[w];
    gv_needs needs = workload->needs(&plan->tasks[w]);
    bool one_buffer = needs.total <= limit.total;
    return gv_refuse(
        error,
        "%s.%s=%.0f does not fit %s: %s needs %zu MiB%s, and the limit is %zu; the largest that fits is "
        "%s.%s=%zu",
        workload->section, workload->keys[0].name, plan->tasks[w].params[0], plan->card->info.name,
        workload->name, gv_divide_up(one_buffer ? needs.largest_buffer : needs.total, GV_MIB),
        one_buffer ? " in one OpenCL buffer" : "", (one_buffer ? limit.buffer : limit.total) / GV_MIB,
        workload->section, workload->keys[0].name, fitting);
}

bool gv_plan_card(gv_plan *plan, const gv_card *card, bool shared, const gv_settings *settings,
                  gv_error *error)
{
    *plan = (gv_plan){.card = card};
    /* CUDA is tried even on a card that its survey missed: one sick card can spoil a survey for all. */
    for (size_t i = 0; i < GV_BACKEND_COUNT; i++)
        plan->backends[i] = settings->backends[i] && (card->via[i] || (i == GV_CUDA && card->info.nvidia));
    if (settings->shape == GV_SHAPE_CPU && !card->info.cpu)
        return gv_refuse(error, "kernel.shape=cpu is for CPU devices, and %s is a GPU; use 'auto'",
                         card->info.name);

    room limit = room_on(plan);
    for (size_t w = 0; w < GV_WORKLOAD_COUNT; w++) {
        const gv_workload *workload = gv_workloads[w];
        gv_task *task = &plan->tasks[w];
        *task = settings->tasks[w];
        task->seed = (uint32_t)settings->values[GV_SEED];
        task->cpu_shape = card->info.cpu && settings->shape != GV_SHAPE_GPU;
        task->shared = shared || card->info.cpu || card->info.integrated || card->info.processes > 0;
        if (card->info.cpu && workload->cpu_size > 0 && !settings->size_chosen[w])
            task->params[0] = workload->cpu_size;
        task->units = card->info.units ? card->info.units : 1;
        if (settings->workloads[w] && workload->needs(task).fp64 && !limit.fp64)
            plan->unfit[w] = "the device has no double precision";
        if (!settings->workloads[w] || plan->unfit[w] ||
            fits(workload, *task, (size_t)task->params[0], limit))
            continue;
        size_t size = largest_that_fits(workload, task, limit);
        if (settings->size_chosen[w] && size)
            return refuse_size(plan, w, size, limit, error);
        if (!size) {
            plan->unfit[w] = "the device has too little memory";
            continue;
        }
        /* A round size, which cards of nearly the same memory will share. */
        plan->stepped_down_from[w] = task->params[0];
        task->params[0] = (double)(size >= 32 ? size - size % 32 : size);
    }
    return true;
}
