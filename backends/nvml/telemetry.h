/* What NVML says of a card while it works, read by a thread of the process that drives it. */
#ifndef GV_TELEMETRY_H
#define GV_TELEMETRY_H

#include "backends/base.h"

/* Zero means not supported, which is normal on Titans. Plain data: it crosses processes. */
typedef struct {
    unsigned readings;
    unsigned sm_mhz, max_sm_mhz, memory_mhz;        /* at the last reading, when the card is warmest */
    unsigned celsius, milliwatts, limit_milliwatts; /* the highest */
    unsigned link_generation, link_width, max_link_generation,
        max_link_width;              /* the best: an idle link drops */
    unsigned reasons;                /* every reason for a low clock that was seen, as NVML's bits */
    unsigned slowed;                 /* readings with a hardware slowdown */
    unsigned others;                 /* the most processes on the card beside this one */
    unsigned corrected, uncorrected; /* ECC errors that came up meanwhile */
} gv_telemetry;

enum {
    GV_APPLICATION_CLOCKS = 0x2,
    GV_POWER_CAP = 0x4,
    GV_HARDWARE_SLOWDOWN = 0x8,
    GV_SOFTWARE_THERMAL = 0x20,
    GV_HARDWARE_THERMAL = 0x40,
    GV_POWER_BRAKE = 0x80
};

typedef struct gv_monitor gv_monitor;

/* NULL if NVML does not know the card; the other calls then do nothing. */
gv_monitor *gv_monitor_open(const char *id);
void gv_monitor_start(gv_monitor *monitor);
/* Takes a last reading, so there is always one. */
gv_telemetry gv_monitor_stop(gv_monitor *monitor);
void gv_monitor_close(gv_monitor *monitor);

#endif
