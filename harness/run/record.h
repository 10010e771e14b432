/* What the workers reported, as the result file has it. */
#ifndef GV_RECORD_H
#define GV_RECORD_H

#include "harness/diagnose/rules.h"
#include "harness/run/supervisor.h"

/* Adds a worker's measurements and skips to its device's entry, and its error to the findings. */
void gv_record_worker(json_t *device, gv_findings *findings, const gv_facts *facts, const gv_worker *worker);

/* Lists every chosen workload as skipped on a backend that got no worker. */
void gv_record_skips(json_t *device, const gv_settings *settings, size_t backend, const char *reason);

#endif
