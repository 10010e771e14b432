#include "backends/nvml/telemetry.h"
#include "backends/nvml/api.h"

#include <pthread.h>
#include <stdlib.h>

struct gv_monitor {
    gv_nvml_device device;
    gv_telemetry seen;
    unsigned long long errors_before[2];
    pthread_t thread;
    sem_t stop;
    bool running;
};

#define ASK(call, ...) (gv_nvml.call && gv_nvml.call(monitor->device, __VA_ARGS__) == 0)
#define KEEP_HIGHEST(member, ...)                                                                            \
    if (ASK(__VA_ARGS__, &value) && value > monitor->seen.member)                                            \
    monitor->seen.member = value

static void take_reading(gv_monitor *monitor)
{
    gv_telemetry *seen = &monitor->seen;
    unsigned long long reasons = 0;
    unsigned value = 0;
    seen->readings++;
    seen->sm_mhz = ASK(nvmlDeviceGetClockInfo, GV_NVML_CLOCK_SM, &value) ? value : 0;
    seen->memory_mhz = ASK(nvmlDeviceGetClockInfo, GV_NVML_CLOCK_MEM, &value) ? value : 0;
    KEEP_HIGHEST(celsius, nvmlDeviceGetTemperature, GV_NVML_TEMPERATURE_GPU);
    KEEP_HIGHEST(milliwatts, nvmlDeviceGetPowerUsage);
    KEEP_HIGHEST(link_generation, nvmlDeviceGetCurrPcieLinkGeneration);
    KEEP_HIGHEST(link_width, nvmlDeviceGetCurrPcieLinkWidth);
    if (ASK(nvmlDeviceGetCurrentClocksThrottleReasons, &reasons)) {
        seen->reasons |= (unsigned)reasons;
        seen->slowed += (reasons & (GV_HARDWARE_SLOWDOWN | GV_HARDWARE_THERMAL | GV_POWER_BRAKE)) != 0;
    }
    /* By count, because a container hides process numbers. */
    unsigned processes = gv_nvml_processes(monitor->device);
    if (processes > seen->others + 1)
        seen->others = processes - 1;
}

static void *watch(void *argument)
{
    gv_monitor *monitor = argument;
    while (!gv_await_post(&monitor->stop))
        take_reading(monitor);
    return NULL;
}

gv_monitor *gv_monitor_open(const char *id)
{
    if (!gv_nvml_load(&(gv_error){0}) || gv_nvml.nvmlInit() != 0)
        return NULL;
    gv_monitor *monitor = calloc(1, sizeof *monitor);
    if (monitor && gv_nvml.nvmlDeviceGetHandleByUUID(id, &monitor->device) == 0 &&
        sem_init(&monitor->stop, 0, 0) == 0)
        return monitor;
    free(monitor);
    gv_nvml.nvmlShutdown();
    return NULL;
}

/* Kind 0 is corrected, and 1 uncorrected. */
static unsigned long long ecc_errors(const gv_monitor *monitor, unsigned kind, unsigned long long if_unknown)
{
    unsigned long long count = 0;
    return ASK(nvmlDeviceGetTotalEccErrors, kind, GV_NVML_VOLATILE_ECC, &count) ? count : if_unknown;
}

void gv_monitor_start(gv_monitor *monitor)
{
    if (!monitor)
        return;
    unsigned value = 0;
    monitor->seen = (gv_telemetry){0};
    KEEP_HIGHEST(max_sm_mhz, nvmlDeviceGetMaxClockInfo, GV_NVML_CLOCK_SM);
    KEEP_HIGHEST(limit_milliwatts, nvmlDeviceGetEnforcedPowerLimit);
    KEEP_HIGHEST(max_link_generation, nvmlDeviceGetMaxPcieLinkGeneration);
    KEEP_HIGHEST(max_link_width, nvmlDeviceGetMaxPcieLinkWidth);
    for (unsigned kind = 0; kind < 2; kind++)
        monitor->errors_before[kind] = ecc_errors(monitor, kind, UINT64_MAX);
    monitor->running = pthread_create(&monitor->thread, NULL, watch, monitor) == 0;
}

gv_telemetry gv_monitor_stop(gv_monitor *monitor)
{
    if (!monitor)
        return (gv_telemetry){0};
    if (monitor->running && sem_post(&monitor->stop) == 0)
        pthread_join(monitor->thread, NULL);
    take_reading(monitor);
    for (unsigned kind = 0; kind < 2; kind++) {
        unsigned long long now = ecc_errors(monitor, kind, 0);
        *(kind ? &monitor->seen.uncorrected : &monitor->seen.corrected) =
            (unsigned)(now - gv_min(now, monitor->errors_before[kind]));
    }
    return monitor->seen;
}

void gv_monitor_close(gv_monitor *monitor)
{
    if (!monitor)
        return;
    sem_destroy(&monitor->stop);
    free(monitor);
    gv_nvml.nvmlShutdown();
}
