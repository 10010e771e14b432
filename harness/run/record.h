/* What the workers reported, as the result file has it. */
#ifndef GV_RECORD_H
#define GV_RECORD_H

#include "harness/diagnose/rules.h"
#include "harness/run/run.h"
#include "harness/run/supervisor.h"

/* A result with no devices yet, and a card's entry for it with no measurements. */
json_t *gv_begin_result(const gv_inventory *inventory, const gv_request *request);
json_t *gv_begin_device(const gv_inventory *inventory, const gv_card *card);

/*
 * Adds a worker's measurements and skips to its device's entry in the result, and its error to the findings.
 * Of two measurements of the same work the faster stays, unless the later is wrong.
 */
void gv_record_worker(json_t *result, json_t *device, gv_findings *findings, const gv_facts *facts,
                      const gv_worker *worker);

/* The parts of that. */
json_t *gv_measurement_to_json(const json_t *device, const gv_worker *worker, size_t w);
void gv_record_outcome(json_t *measurement, const gv_outcome *outcome, bool repeatable);
const char *gv_why_unmeasured(const gv_worker *worker, size_t w);
void gv_record_ending(json_t *result, json_t *device, gv_findings *findings, const gv_facts *facts,
                      const gv_worker *worker);

void gv_record_skip(json_t *device, size_t workload, size_t backend, const char *reason);

#endif
