#include "harness/run/run.h"
#include "harness/diagnose/describe.h"
#include "harness/diagnose/gather.h"
#include "harness/judge/correctness.h"
#include "harness/report/progress.h"
#include "harness/run/passes.h"

#include <stdlib.h>
#include <string.h>

static bool tests_cpus(const gv_run_state *run)
{
    const gv_request *request = run->request;
    return request->allow_cpu && !request->expect && request->settings.backends[GV_OPENCL] &&
           gv_gpu_free_host(run->inventory) && run->inventory->count;
}

/* Where the scheduler says nothing, the cards that the user names are the grant. */
static void grant_by_choice(gv_inventory *inventory, const bool chosen[GV_MAX_DEVICES])
{
    if (inventory->grant.state != GV_GRANT_UNKNOWN)
        return;
    inventory->grant.state = GV_GRANTED;
    for (size_t i = 0; i < inventory->count; i++)
        inventory->cards[i].granted = chosen[i] && !inventory->cards[i].info.cpu;
}

static bool make_plans(gv_run_state *run, gv_error *error)
{
    const gv_request *request = run->request;
    gv_inventory *inventory = run->inventory;
    bool chosen[GV_MAX_DEVICES] = {false}, cpus = tests_cpus(run);
    if (!gv_check_stack(&run->findings, inventory->facts, request->settings.backends[GV_CUDA]))
        return true;
    if (request->selector && !gv_select_cards(inventory, request->selector, chosen, error))
        return false;
    if (request->selector && !gv_gpu_free_host(inventory))
        grant_by_choice(inventory, chosen);
    for (size_t i = 0; i < inventory->count; i++) {
        const gv_card *card = &inventory->cards[i];
        bool ours = card->info.cpu ? cpus : card->granted;
        if (chosen[i] && !ours && !gv_gpu_free_host(inventory))
            return gv_refuse(error, "device %zu is a CPU, and those are tested only on a host with no GPU",
                             i);
        if (ours && (chosen[i] || !request->selector) &&
            !gv_plan_card(&run->plans[run->plan_count++], card, inventory->grant.shared, &request->settings,
                          error))
            return false;
    }
    if (!cpus)
        gv_check_allocation(&run->findings, inventory, true, request->expect);
    return true;
}

/* Nothing is `ok` for want of a fault: a device needs a checked measurement too. */
static void conclude(gv_run_state *run)
{
    gv_findings *findings = &run->findings;
    const gv_inventory *inventory = run->inventory;
    size_t i = 0;
    json_t *device = NULL;
    json_array_foreach(json_object_get(run->result, "devices"), i, device) {
        const char *id = gv_string(device, "id");
        const json_t *skip = json_array_get(json_object_get(device, "skipped"), 0);
        bool measured = json_array_size(json_object_get(device, "measurements"));
        if (!gv_verdict_of(findings, id) && (!measured || (gv_interrupt() && skip)))
            gv_find(findings, gv_interrupt() ? GV_F_RUN_INTERRUPTED : GV_F_RUN_NOTHING, id, "%s on %s: %s",
                    gv_string(skip, "workload"), gv_string(skip, "backend"), gv_string(skip, "reason"));
        json_object_set_new(device, "verdict", json_string(gv_verdict_name(gv_verdict_of(findings, id))));
    }
    if (gv_interrupt() && !gv_verdict_of(findings, NULL))
        gv_find(findings, GV_F_RUN_INTERRUPTED, NULL, "stopped by signal %d (%s)", gv_interrupt(),
                strsignal(gv_interrupt()));
    if (run->plan_count && !tests_cpus(run))
        gv_check_surveys(findings, inventory, run->request->settings.backends);
}

static json_t *carry_out(gv_run_state *run, double began, gv_error *error)
{
    const gv_request *request = run->request;
    /* Facts that a signal cut short would support any diagnosis. */
    if (!gv_interrupt() && !make_plans(run, error))
        return NULL;
    run->result = gv_describe_context(run->inventory);
    json_object_update_new(run->result,
                           json_pack("{sb ss sO sO sf s[]}", "complete", true, "profile",
                                     request->settings.profile, "labels", request->labels, "environment",
                                     run->inventory->facts->environment, "seconds", 0.0, "devices"));
    gv_test_cards(run);
    gv_test_links(run);
    gv_measure_suspects_again(run);
    gv_judge_correctness(&run->findings, json_object_get(run->result, "devices"));
    gv_judge_speeds(run);
    gv_judge_programs(run);
    conclude(run);
    json_array_extend(run->findings.list, request->earlier_findings);
    json_object_set_new(run->result, "seconds", json_real(gv_now() - began));
    if (gv_interrupt())
        json_object_set_new(run->result, "complete", json_false());
    return gv_findings_document(&run->findings, run->result);
}

json_t *gv_run(const gv_request *request, gv_verdict *verdict, gv_error *error)
{
    double began = gv_now();
    gv_host host;
    gv_progress_status("looking for devices");
    bool gathered = gv_gather(&host, request->settings.values[GV_DRIVER_TIMEOUT], error);
    gv_progress_end();
    gv_run_state *run = gathered ? gv_calloc(1, sizeof *run, error) : NULL;
    json_t *result = NULL;
    if (run) {
        run->request = request;
        run->inventory = host.inventory;
        run->findings = gv_findings_for(host.inventory);
        result = carry_out(run, began, error);
        *verdict = gv_verdict_of(&run->findings, NULL);
        if (!result)
            json_decref(run->findings.list);
    }
    free(run);
    gv_host_release(&host);
    return result;
}
