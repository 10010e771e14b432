/* The passes of a run: every card, then the links between them, then once more whatever looked slow. */
#ifndef GV_PASSES_H
#define GV_PASSES_H

#include "harness/diagnose/rules.h"
#include "harness/run/rounds.h"
#include "harness/run/run.h"

typedef struct {
    const gv_request *request;
    gv_inventory *inventory;
    gv_findings findings;
    json_t *result;   /* as it grows; its devices are in step with `plans` */
    gv_rounds *books; /* of a soak, also in step; else NULL */
    double began;
    size_t plan_count, worker_count;
    gv_plan plans[GV_MAX_DEVICES];
    gv_worker workers[GV_MAX_DEVICES * GV_BACKEND_COUNT];
} gv_run_state;

/* Chooses the cards, and reports what is amiss with the allocation. False if the request does not suit them.
 */
bool gv_make_plans(gv_run_state *run, gv_error *error);
void gv_test_cards(gv_run_state *run);
/* In place of running the workers that have been hired once, repeats their work for the soak's duration. */
void gv_soak_cards(gv_run_state *run);
/* Saves a result that says it is incomplete, under the name that the final one will have. */
void gv_save_so_far(gv_run_state *run);
void gv_test_links(gv_run_state *run);
void gv_measure_suspects_again(gv_run_state *run);
void gv_judge_speeds(gv_run_state *run);
/* Adds findings, and to each device its `programs`. */
void gv_judge_programs(gv_run_state *run);

#endif
