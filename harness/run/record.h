/* What the workers reported, as the result file has it. */
#ifndef GV_RECORD_H
#define GV_RECORD_H

#include "harness/diagnose/rules.h"
#include "harness/run/supervisor.h"

/*
 * Adds a worker's measurements and skips to its device's entry in the result, and its error to the findings.
 * Of two measurements of the same work the faster stays, unless the later is wrong.
 */
void gv_record_worker(json_t *result, json_t *device, gv_findings *findings, const gv_facts *facts,
                      const gv_worker *worker);

void gv_record_skip(json_t *device, size_t workload, size_t backend, const char *reason);

#endif
