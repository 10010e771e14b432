/* A whole run: facts, plan, measurements, findings, result. */
#ifndef GV_RUN_H
#define GV_RUN_H

#include "harness/judge/pool.h"
#include "harness/run/settings.h"

typedef struct {
    gv_settings settings;
    const char *selector, *dump; /* or NULL */
    size_t expect;
    bool allow_cpu;
    json_t *labels;
    const gv_pool *baseline;  /* or NULL */
    json_t *earlier_findings; /* from reading it */
} gv_request;

/* The result, or NULL with an error, before any work, if the request does not suit the devices. */
json_t *gv_run(const gv_request *request, gv_verdict *verdict, gv_error *error);

#endif
