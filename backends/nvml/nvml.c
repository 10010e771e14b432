#include "backends/nvml/nvml.h"
#include "backends/nvml/api.h"

#include <limits.h>

#define GV_API gv_nvml_api
static const gv_symbol symbols[] = {GV_NVML_FUNCTIONS(GV_API_SYMBOL) GV_NVML_PINNED_FUNCTIONS(GV_API_SYMBOL)};
gv_nvml_api gv_nvml;

bool gv_nvml_load(gv_error *error)
{
    return gv_library_load("libnvidia-ml.so.1", symbols, GV_COUNT(symbols), &gv_nvml, GV_E_ABSENT,
                           GV_E_DRIVER, error);
}

unsigned gv_nvml_processes(gv_nvml_device device)
{
    unsigned count = 0;
    return gv_nvml.nvmlDeviceGetComputeRunningProcesses &&
                   gv_nvml.nvmlDeviceGetComputeRunningProcesses(device, &count, NULL) ==
                       GV_NVML_ERROR_INSUFFICIENT_SIZE
               ? count
               : 0;
}

static bool check(unsigned code, const char *call, gv_error *error)
{
    return !code || gv_fail(error, GV_E_DRIVER, call, (int)code, "%s returned %u (%s)", call, code,
                            gv_nvml.nvmlErrorString(code));
}
#define ML(error, call, ...) check(gv_nvml.call(__VA_ARGS__), #call, error)

/* Many queries are not supported on Titans or on slices, so a failure only leaves the field unknown. */
static bool answered(unsigned code, gv_device_info *info)
{
    info->lost |= code == GV_NVML_ERROR_GPU_IS_LOST;
    info->reset_pending |= code == GV_NVML_ERROR_RESET_REQUIRED;
    return !code;
}
#define ASK(call, ...) (gv_nvml.call && answered(gv_nvml.call(device, __VA_ARGS__), info))

/* What a slice has of its own. */
static void describe_share(gv_nvml_device device, gv_device_info *info)
{
    gv_nvml_memory memory = {0};
    gv_error error = {0};
    if (!ML(&error, nvmlDeviceGetUUID, device, info->id, sizeof info->id))
        GV_SET(info->problem, "%s", error.text);
    answered(gv_nvml.nvmlDeviceGetName(device, info->name, sizeof info->name), info);
    info->memory = ASK(nvmlDeviceGetMemoryInfo, (struct nvmlMemory_st *)&memory) ? memory.total : 0;
    info->processes = (int)gv_nvml_processes(device);
}

static void describe_health(gv_nvml_device device, gv_device_info *info)
{
    unsigned long long errors = 0;
    unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
    if (ASK(nvmlDeviceGetTotalEccErrors, GV_NVML_MEMORY_ERROR_TYPE_UNCORRECTED, GV_NVML_VOLATILE_ECC,
            &errors))
        info->ecc_errors = (int)gv_min(errors, INT_MAX);
    if (ASK(nvmlDeviceGetRemappedRows, &corrected, &uncorrected, &pending, &failed) ||
        ASK(nvmlDeviceGetRetiredPagesPendingStatus, &pending)) {
        info->reset_pending |= pending != 0;
        info->remap_failed = failed != 0;
    }
}

static void describe_card(gv_nvml_device device, gv_device_info *info)
{
    gv_nvml_pci pci = {0};
    unsigned value = 0, pending = 0;
    int major = 0, minor = 0;
    describe_share(device, info);
    describe_health(device, info);
    if (ASK(nvmlDeviceGetPciInfo, (struct nvmlPciInfo_st *)&pci))
        gv_set_pci(info, pci.domain, pci.bus, pci.device);
    if (ASK(nvmlDeviceGetCudaComputeCapability, &major, &minor))
        info->arch = 10 * major + minor;
    if (ASK(nvmlDeviceGetComputeMode, &value))
        gv_set_compute_mode(info, value);
    if (ASK(nvmlDeviceGetEccMode, &value, &pending))
        GV_SET(info->ecc, "%s", value ? "on" : "off");
    if (ASK(nvmlDeviceGetEnforcedPowerLimit, &value))
        info->power_limit_mw = (int)value;
    info->sliced = ASK(nvmlDeviceGetMigMode, &value, &pending) && value;
}

static void add_slices(gv_survey *survey, gv_nvml_device device, gv_device_info *info)
{
    unsigned count = 0;
    if (!ASK(nvmlDeviceGetMaxMigDeviceCount, &count))
        return;
    for (unsigned i = 0; i < count; i++) {
        gv_nvml_device handle = NULL;
        if (!ASK(nvmlDeviceGetMigDeviceHandleByIndex, i, &handle))
            continue;
        gv_device_info slice = *info;
        slice.sliced = false;

        describe_share(handle, &slice);
        *gv_survey_add_device(survey) = slice;
    }
}

static void add_card(gv_survey *survey, unsigned index)
{
    gv_nvml_device device = NULL;
    gv_error error = {0};
    unsigned code = gv_nvml.nvmlDeviceGetHandleByIndex(index, &device);
    /* Another job's card, behind a device cgroup. */
    if (code == GV_NVML_ERROR_NO_PERMISSION || code == GV_NVML_ERROR_OPERATING_SYSTEM)
        return;
    gv_device_info *info = gv_survey_add_device(survey);
    info->nvidia = info->fp64 = true;
    if (check(code, "nvmlDeviceGetHandleByIndex", &error)) {
        describe_card(device, info);
    } else {
        /* A card off the bus answers "unknown error" as often as "lost". */
        info->lost = code == GV_NVML_ERROR_GPU_IS_LOST || code == GV_NVML_ERROR_UNKNOWN;
        GV_SET(info->problem, "%s", error.text);
    }
    if (*info->problem)
        GV_SET(info->id, "nvml-%u", index);
    if (info->sliced)
        add_slices(survey, device, info);
}

void gv_nvml_survey(gv_survey *survey)
{
    gv_error *error = &survey->error;
    if (!gv_nvml_load(error))
        return;
    gv_library_info *library = gv_survey_add_library(survey, "nvml", (const void *)gv_nvml.nvmlInit);
    if (!check(gv_nvml.nvmlInit(), "nvmlInit", error))
        return;
    unsigned count = 0;
    ML(error, nvmlSystemGetDriverVersion, library->version, sizeof library->version);
    if (ML(error, nvmlDeviceGetCount, &count))
        for (unsigned i = 0; i < count; i++)
            add_card(survey, i);
    check(gv_nvml.nvmlShutdown(), "nvmlShutdown", error);
}
