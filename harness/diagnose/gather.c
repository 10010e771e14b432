#include "harness/diagnose/gather.h"
#include "backends/cuda/cuda.h"
#include "backends/nvml/nvml.h"
#include "harness/diagnose/system.h"
#include "harness/support/child.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
static const char *const recorded_variables[] = {
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
    "GPU_DEVICE_ORDINAL", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "OCL_ICD_VENDORS",
    "OPENCL_LAYERS", "LOADEDMODULES", "GPUVET_GRANT",
    "SLURM_JOB_ID", "SLURM_JOB_PARTITION", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE",
    "SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_SHARDS_ON_NODE", "SLURMD_NODENAME",
    "PBS_JOBID", "PBS_QUEUE", "PBS_VERSION", "PBS_GPUFILE", "LSB_JOBID", "LSB_QUEUE",
    "JOB_ID", "SGE_ROOT", "SGE_GPU", "_CONDOR_SLOT", "_CONDOR_AssignedGPUs"};
/* clang-format on */

static void record_environment(gv_facts *facts)
{
    for (char **entry = environ; *entry; entry++) {
        char name[64];
        size_t length = strcspn(*entry, "=");
        GV_SET(name, "%.*s", (int)length, *entry);
        bool named =
            gv_starts_with(name, "SGE_HGR_") && strcasestr(name, "gpu"); /* each site names its own */
        for (size_t i = 0; i < GV_COUNT(recorded_variables); i++)
            named |= strcmp(name, recorded_variables[i]) == 0;
        if (named && (*entry)[length])
            json_object_set_new(facts->environment, name, gv_json_text(*entry + length + 1));
    }
}

/* A child whose report is copied to `into`; `error` lies within that. */
typedef struct {
    gv_child_body *body;
    const void *argument;
    void *into;
    size_t bytes;
    gv_error *error;
    gv_child child;
} errand;

static void run_errands(errand *errands, size_t count, double deadline)
{
    for (errand *e = errands; e < errands + count; e++)
        gv_child_start(&e->child, e->bytes, e->body, e->argument, (gv_deadlines){deadline, 2 * deadline});
    for (errand *e = errands; e < errands + count; e++) {
        while (e->child.pid) {
            for (errand *other = e; other < errands + count; other++)
                gv_child_poll(&other->child);
            if (e->child.pid)
                gv_child_pause();
        }
        if (e->child.report)
            memcpy(e->into, e->child.report, e->bytes);
        if (e->child.error.kind)
            *e->error = e->child.error;
        gv_child_release(&e->child);
    }
}

static void survey_system(void *report, gv_pulse *pulse, const void *host)
{
    (void)pulse;
    gv_read_system(report, host);
}

static void survey_icds(void *report, gv_pulse *pulse, const void *nothing)
{
    (void)pulse, (void)nothing;
    gv_read_icds(report);
}

static void survey_nvml(void *report, gv_pulse *pulse, const void *nothing)
{
    (void)pulse, (void)nothing;
    gv_nvml_survey(report);
}

static void survey_backend(void *report, gv_pulse *pulse, const void *backend)
{
    (void)pulse;
    ((const gv_backend *)backend)->survey(report);
}

#define ERRAND(function, with, result)                                                                       \
    (errand)                                                                                                 \
    {                                                                                                        \
        function, with, &(result), sizeof(result), .error = &(result).error                                  \
    }

gv_inventory *gv_gather(gv_facts *facts, double deadline)
{
    gethostname(facts->host, sizeof facts->host - 1);
    record_environment(facts);
    run_errands(
        (errand[]){ERRAND(survey_system, facts->host, facts->system), ERRAND(survey_nvml, NULL, facts->nvml)},
        2, deadline);

    gv_grant grant;
    gv_grant_resolve(&grant, facts);
    gv_grant_apply(&grant);

    gv_system icds = {0};
    errand errands[GV_BACKEND_COUNT + 1] = {ERRAND(survey_icds, NULL, icds)};
    for (size_t i = 0; i < GV_BACKEND_COUNT; i++)
        errands[i + 1] = ERRAND(survey_backend, gv_backends[i], facts->backends[i]);
    run_errands(errands, GV_COUNT(errands), deadline);
    GV_SET(facts->system.icd_problem, "%s", icds.icd_problem);
    return gv_inventory_new(facts);
}

static void try_card(void *report, gv_pulse *pulse, const void *id)
{
    gv_trial *trial = report;
    gv_device device;
    GV_SET(trial->id, "%s", (const char *)id);
    if (gv_device_open(&device, &gv_cuda_backend, id, pulse)) {
        pulse->phase = GV_COMPILE;
        gv_cuda_try_jit(device.context, &trial->jit);
    }
    gv_device_close(&device);
    trial->error = device.error;
}

void gv_gather_trials(gv_facts *facts, const gv_inventory *inventory, double deadline)
{
    errand errands[GV_MAX_DEVICES];
    facts->trial_count = 0;
    for (const gv_card *card = inventory->cards; card < inventory->cards + inventory->count; card++)
        if (card->granted && card->info.nvidia && !*card->info.problem) {
            size_t i = facts->trial_count++;
            errands[i] = ERRAND(try_card, card->info.id, facts->trials[i]);
        }
    run_errands(errands, facts->trial_count, deadline);
}
