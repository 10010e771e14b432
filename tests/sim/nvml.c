/* The simulated libnvidia-ml. Like the real one it ignores CUDA_VISIBLE_DEVICES. */
#include "tests/sim/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

struct nvmlDevice_st {
    sim_device is;
};

enum {
    MAX_SLICES = 7
};
static struct nvmlDevice_st handles[SIM_MAX_CARDS][1 + MAX_SLICES];
static int users;

static nvmlReturn_t enter(const char *call, nvmlDevice_t device)
{
    sim_fault *fault = &sim_the_node()->fault;
    if (!users) {
        sim_log("violations", "%s: before nvmlInit", call);
        return NVML_ERROR_UNINITIALIZED;
    }
    sim_log("calls", "%s", call);
    if (sim_strikes(fault, call))
        return (nvmlReturn_t)fault->code;
    if (device)
        sim_age(device->is.card, 0);
    return device && device->is.card->lost ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

/* Answers a query where `supported` holds, by running `statement`. */
#define ANSWER(device, supported, statement)                                                                 \
    nvmlReturn_t code = enter(__func__, device);                                                             \
    if (code || !(supported))                                                                                \
        return code ? code : NVML_ERROR_NOT_SUPPORTED;                                                       \
    statement;                                                                                               \
    return NVML_SUCCESS
#define CARD (device->is.card)
#define WHOLE (!device->is.slice)

nvmlReturn_t nvmlInit_v2(void)
{
    users += !sim_the_node()->nvml_error;
    return users ? enter(__func__, NULL) : (nvmlReturn_t)sim_the_node()->nvml_error;
}

nvmlReturn_t nvmlShutdown(void)
{
    ANSWER(NULL, true, users--);
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    (void)result;
    return "simulated";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    ANSWER(NULL, true, snprintf(version, length, "%s", sim_the_node()->driver));
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    ANSWER(NULL, true, *deviceCount = (unsigned)sim_the_node()->card_count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index >= sim_the_node()->card_count)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int slice = 0; slice <= MAX_SLICES; slice++)
        handles[index][slice].is = (sim_device){&sim_the_node()->cards[index], slice};
    ANSWER(handles[index], true, *device = handles[index]);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    ANSWER(device, true, sim_uuid_text(device->is, uuid, length));
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    ANSWER(device, true, sim_name(device->is, name, length));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    ANSWER(device, WHOLE, *pci = (nvmlPciInfo_t){.bus = sim_bus(CARD)});
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    size_t total = sim_memory(device->is), used = (size_t)CARD->used_mib << 20;
    ANSWER(device, true, (*memory = (nvmlMemory_t){total, total - used, used}));
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    ANSWER(device, WHOLE, (*major = CARD->model->arch / 10, *minor = CARD->model->arch % 10));
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode)
{
    ANSWER(device, WHOLE, *mode = (nvmlComputeMode_t)CARD->compute_mode);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current, nvmlEnableState_t *pending)
{
    ANSWER(device, CARD->model->ecc, *current = *pending = NVML_FEATURE_ENABLED);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit)
{
    ANSWER(device, WHOLE, *limit = 1000 * (unsigned)CARD->watts);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType, unsigned long long *eccCounts)
{
    bool counted = errorType == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && counterType == NVML_VOLATILE_ECC;
    CARD->ecc_errors += getenv(SIM_HOLDING) ? CARD->ecc_rate : 0;
    ANSWER(device, CARD->model->ecc, *eccCounts = counted ? (unsigned)CARD->ecc_errors : 0);
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(nvmlDevice_t device, nvmlEnableState_t *isPending)
{
    ANSWER(device, CARD->model->ecc && CARD->model->arch < 80,
           *isPending = (nvmlEnableState_t)CARD->remap_pending);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrRows, unsigned *uncRows,
                                       unsigned *isPending, unsigned *failureOccurred)
{
    ANSWER(device, CARD->model->arch >= 80,
           (*corrRows = 0, *uncRows = (unsigned)CARD->ecc_errors, *isPending = (unsigned)CARD->remap_pending,
            *failureOccurred = (unsigned)CARD->remap_failed));
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *currentMode, unsigned *pendingMode)
{
    ANSWER(device, WHOLE && CARD->model->arch >= 80,
           *currentMode = *pendingMode = CARD->model->slice != NULL);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    ANSWER(device, true, *count = CARD->model->slice ? MAX_SLICES : 0);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *migDevice)
{
    if (index >= (unsigned)CARD->slices)
        return NVML_ERROR_NOT_FOUND;
    ANSWER(device, WHOLE, *migDevice = device + 1 + index);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *infoCount,
                                                  nvmlProcessInfo_v1_t *infos)
{
    unsigned room = *infoCount;
    *infoCount = (unsigned)CARD->processes + (getenv(SIM_HOLDING) != NULL);
    if (room < *infoCount)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    ANSWER(device, true,
           for (unsigned i = 0; i < *infoCount; i++) infos[i] = (nvmlProcessInfo_v1_t){.pid = 4000 + i});
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned *temp)
{
    ANSWER(device, WHOLE && sensorType == NVML_TEMPERATURE_GPU, *temp = (unsigned)CARD->temperature);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    const sim_model *model = CARD->model;
    ANSWER(device, WHOLE,
           *clock = (unsigned)(type == NVML_CLOCK_MEM ? model->memory_khz / 1000
                                                      : model->clock_mhz * CARD->speed_percent / 100));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *clocksThrottleReasons)
{
    ANSWER(device, WHOLE, *clocksThrottleReasons = (unsigned)CARD->throttle_reasons);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    *device = NULL;
    for (size_t i = 0; i < sim_the_node()->card_count; i++)
        for (int slice = 0; slice <= sim_the_node()->cards[i].slices; slice++) {
            char text[64];
            handles[i][slice].is = (sim_device){&sim_the_node()->cards[i], slice};
            sim_uuid_text(handles[i][slice].is, text, sizeof text);
            *device = strcmp(text, uuid) == 0 ? &handles[i][slice] : *device;
        }
    return *device ? enter(__func__, *device) : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    ANSWER(device, WHOLE && type == NVML_CLOCK_SM, *clock = (unsigned)CARD->model->clock_mhz);
}

/* The Titans stand for the cards that answer "not supported". */
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    ANSWER(device, WHOLE && CARD->model->ecc, *power = 900 * (unsigned)CARD->watts);
}

#define LINK(name, parameter, value)                                                                         \
    nvmlReturn_t name(nvmlDevice_t device, unsigned *(parameter))                                            \
    {                                                                                                        \
        ANSWER(device, WHOLE, *(parameter) = (unsigned)(value));                                             \
    }
LINK(nvmlDeviceGetCurrPcieLinkGeneration, currLinkGen, CARD->link_generation)
LINK(nvmlDeviceGetMaxPcieLinkGeneration, maxLinkGen, 3)
LINK(nvmlDeviceGetCurrPcieLinkWidth, currLinkWidth, 16)
LINK(nvmlDeviceGetMaxPcieLinkWidth, maxLinkWidth, 16)
