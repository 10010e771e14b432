/* The parts of NVML that gpuvet calls. As in cuda/api.h, the struct tags are NVIDIA's. */
#ifndef GV_NVML_API_H
#define GV_NVML_API_H

#include "backends/library.h"

typedef struct nvmlDevice_st *gv_nvml_device;
struct nvmlPciInfo_st;
struct nvmlMemory_st;
struct nvmlProcessInfo_v1_st;

typedef struct {
    char legacy_text[16];
    unsigned domain, bus, device, product, subsystem;
    char text[32];
} gv_nvml_pci;

typedef struct {
    unsigned long long total, free, used;
} gv_nvml_memory;

/* clang-format off */
#define GV_NVML_FUNCTIONS(X) \
    X(nvmlInit, _v2, true, unsigned, (void)) \
    X(nvmlShutdown, , true, unsigned, (void)) \
    X(nvmlErrorString, , true, const char *, (unsigned)) \
    X(nvmlSystemGetDriverVersion, , true, unsigned, (char *, unsigned)) \
    X(nvmlDeviceGetCount, _v2, true, unsigned, (unsigned *)) \
    X(nvmlDeviceGetHandleByIndex, _v2, true, unsigned, (unsigned, gv_nvml_device *)) \
    X(nvmlDeviceGetHandleByUUID, , true, unsigned, (const char *, gv_nvml_device *)) \
    X(nvmlDeviceGetClockInfo, , false, unsigned, (gv_nvml_device, unsigned, unsigned *)) \
    X(nvmlDeviceGetMaxClockInfo, , false, unsigned, (gv_nvml_device, unsigned, unsigned *)) \
    X(nvmlDeviceGetTemperature, , false, unsigned, (gv_nvml_device, unsigned, unsigned *)) \
    X(nvmlDeviceGetPowerUsage, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetCurrPcieLinkGeneration, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetCurrPcieLinkWidth, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetMaxPcieLinkGeneration, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetMaxPcieLinkWidth, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, , false, unsigned, (gv_nvml_device, unsigned long long *)) \
    X(nvmlDeviceGetUUID, , true, unsigned, (gv_nvml_device, char *, unsigned)) \
    X(nvmlDeviceGetName, , true, unsigned, (gv_nvml_device, char *, unsigned)) \
    X(nvmlDeviceGetPciInfo, _v3, true, unsigned, (gv_nvml_device, struct nvmlPciInfo_st *)) \
    X(nvmlDeviceGetMemoryInfo, , true, unsigned, (gv_nvml_device, struct nvmlMemory_st *)) \
    X(nvmlDeviceGetCudaComputeCapability, , true, unsigned, (gv_nvml_device, int *, int *)) \
    X(nvmlDeviceGetComputeMode, , true, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetEccMode, , true, unsigned, (gv_nvml_device, unsigned *, unsigned *)) \
    X(nvmlDeviceGetEnforcedPowerLimit, , true, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetTotalEccErrors, , true, unsigned, (gv_nvml_device, unsigned, unsigned, unsigned long long *)) \
    X(nvmlDeviceGetRetiredPagesPendingStatus, , true, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetRemappedRows, , false, unsigned, (gv_nvml_device, unsigned *, unsigned *, unsigned *, \
                                                     unsigned *)) \
    X(nvmlDeviceGetMigMode, , false, unsigned, (gv_nvml_device, unsigned *, unsigned *)) \
    X(nvmlDeviceGetMaxMigDeviceCount, , false, unsigned, (gv_nvml_device, unsigned *)) \
    X(nvmlDeviceGetMigDeviceHandleByIndex, , false, unsigned, (gv_nvml_device, unsigned, gv_nvml_device *))

/* Only its count is used, and every driver has the first version. */
#define GV_NVML_PINNED_FUNCTIONS(X) \
    X(nvmlDeviceGetComputeRunningProcesses, , false, unsigned, (gv_nvml_device, unsigned *, \
                                                                struct nvmlProcessInfo_v1_st *))

#define GV_NVML_CONSTANTS(X) \
    X(NVML_ERROR_NO_PERMISSION, 4) \
    X(NVML_ERROR_INSUFFICIENT_SIZE, 7) \
    X(NVML_ERROR_DRIVER_NOT_LOADED, 9) \
    X(NVML_ERROR_GPU_IS_LOST, 15) \
    X(NVML_ERROR_RESET_REQUIRED, 16) \
    X(NVML_ERROR_OPERATING_SYSTEM, 17) \
    X(NVML_ERROR_LIB_RM_VERSION_MISMATCH, 18) \
    X(NVML_ERROR_UNKNOWN, 999) \
    X(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, 1) \
    X(NVML_CLOCK_SM, 1) \
    X(NVML_CLOCK_MEM, 2) \
    X(NVML_TEMPERATURE_GPU, 0) \
    X(NVML_VOLATILE_ECC, 0)
/* clang-format on */

#define GV_NVML_CONSTANT(name, value) GV_##name = (value),
enum {
    GV_NVML_CONSTANTS(GV_NVML_CONSTANT)
};

typedef struct {
    GV_NVML_FUNCTIONS(GV_API_POINTER)
    GV_NVML_PINNED_FUNCTIONS(GV_API_POINTER)
} gv_nvml_api;
extern gv_nvml_api gv_nvml;

bool gv_nvml_load(gv_error *error);
/* How many processes compute on a device; 0 if NVML will not say. */
unsigned gv_nvml_processes(gv_nvml_device device);

#endif
