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
    bool spares_used_cards; /* puts no work on a card that is shared or has a process */
    json_t *labels, *programs;
    const char *out;          /* where a soak saves as it goes, */
    char *path;               /* and the file's name, once it has one */
    const gv_pool *baseline;  /* or NULL */
    json_t *earlier_findings; /* from reading it */
} gv_request;

/* The result, or NULL with an error, before any work, if the request does not suit the devices. */
json_t *gv_run(const gv_request *request, gv_error *error);

#endif
