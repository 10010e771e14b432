#include "harness/run/run.h"
#include "harness/diagnose/describe.h"
#include "harness/diagnose/gather.h"
#include "harness/judge/correctness.h"
#include "harness/report/progress.h"
#include "harness/run/record.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gv_request *request;
    gv_inventory *inventory;
    gv_findings findings;
    json_t *devices; /* in step with `plans` */
    size_t plan_count, worker_count;
    gv_plan plans[GV_MAX_DEVICES];
    gv_worker workers[GV_MAX_DEVICES * GV_BACKEND_COUNT];
} run_state;

static bool tests_cpus(const run_state *run)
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

static bool make_plans(run_state *run, gv_error *error)
{
    const gv_request *request = run->request;
    gv_inventory *inventory = run->inventory;
    bool chosen[GV_MAX_DEVICES] = {false}, cpus = tests_cpus(run);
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
            !gv_plan_card(&run->plans[run->plan_count++], card, &request->settings, error))
            return false;
    }
    if (!cpus)
        gv_check_allocation(&run->findings, inventory, true, request->expect);
    return true;
}

static void note_steps_down(run_state *run, const gv_plan *plan)
{
    for (size_t w = 0; w < GV_WORKLOAD_COUNT; w++) {
        double asked = run->request->settings.tasks[w].params[0], used = plan->tasks[w].params[0];
        if (used != asked)
            gv_find(&run->findings, GV_F_SIZE_STEPPED_DOWN, plan->card->info.id,
                    "%s: %s.%s=%.0f instead of %.0f", gv_workloads[w]->name, gv_workloads[w]->section,
                    gv_workloads[w]->keys[0].name, used, asked);
    }
}

static void assign(run_state *run, const gv_plan *plan)
{
    const gv_settings *settings = &run->request->settings;
    const gv_card *card = plan->card;
    json_t *device = gv_card_to_json(run->inventory, card);
    json_object_update_new(device, json_pack("{ss s{} s[] s[]}", "verdict", "untested", "startup_seconds",
                                             "measurements", "skipped"));
    json_array_append_new(run->devices, device);
    bool usable = gv_check_card(&run->findings, run->inventory, card), reached = false;
    for (size_t b = 0; b < GV_BACKEND_COUNT; b++)
        reached |= plan->backends[b];
    note_steps_down(run, plan);
    for (size_t b = 0; b < GV_BACKEND_COUNT; b++) {
        /* Nobody expects CUDA on another vendor's device, so it goes unlisted unless it was named. */
        bool foreign = b == GV_CUDA && !card->info.nvidia;
        if (!settings->backends[b] || (foreign && !settings->backends_named))
            continue;
        if (usable && plan->backends[b]) {
            run->workers[run->worker_count++].assignment =
                (gv_assignment){plan, b, settings, run->request->dump};
            continue;
        }
        gv_record_skips(device, settings, b,
                        usable ? "the backend does not reach the device" : "the card has a fault");
        if (usable && !(foreign && reached))
            gv_report_unreached(&run->findings, run->inventory, card, b, settings->backends_named);
    }
}

/* Nothing is `ok` for want of a fault: a device needs a checked measurement too. */
static void judge(run_state *run)
{
    gv_findings *findings = &run->findings;
    const gv_inventory *inventory = run->inventory;
    for (const gv_worker *worker = run->workers; worker < run->workers + run->worker_count; worker++)
        gv_record_worker(json_array_get(run->devices, (size_t)(worker->assignment.plan - run->plans)),
                         findings, inventory->facts, worker);
    gv_judge_correctness(findings, run->devices);

    size_t i = 0;
    json_t *device = NULL;
    json_array_foreach(run->devices, i, device) {
        const char *id = gv_string(device, "id");
        const json_t *skip = json_array_get(json_object_get(device, "skipped"), 0);
        bool measured = json_array_size(json_object_get(device, "measurements"));
        if (!gv_verdict_of(findings, id) && (!measured || gv_interrupt()) && skip)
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

static json_t *make_result(run_state *run, double began)
{
    bool complete = !gv_interrupt();
    for (size_t i = 0; i < run->worker_count; i++)
        complete &= run->workers[i].error.kind != GV_E_OVERTIME;
    json_t *details = gv_describe_context(run->inventory);
    json_object_update_new(details, json_pack("{sb ss sO sO sf so}", "complete", complete, "profile",
                                              run->request->settings.profile, "labels", run->request->labels,
                                              "environment", run->inventory->facts->environment, "seconds",
                                              gv_now() - began, "devices", run->devices));
    return gv_findings_document(&run->findings, details);
}

static json_t *carry_out(run_state *run, double began, gv_error *error)
{
    /* Facts that a signal cut short would support any diagnosis. */
    if (!gv_interrupt() && !make_plans(run, error))
        return NULL;
    run->devices = json_array();
    for (size_t i = 0; i < run->plan_count; i++)
        assign(run, &run->plans[i]);
    if (run->worker_count)
        gv_progress_note("testing %zu device(s) on %s with the %s profile", run->plan_count,
                         run->inventory->facts->host, run->request->settings.profile);
    gv_supervise(run->workers, run->worker_count, run->inventory);
    judge(run);
    return make_result(run, began);
}

json_t *gv_run(const gv_request *request, gv_verdict *verdict, gv_error *error)
{
    double began = gv_now();
    gv_host host;
    gv_progress_status("looking for devices");
    bool gathered = gv_gather(&host, request->settings.values[GV_DRIVER_TIMEOUT], error);
    gv_progress_end();
    run_state *run = gathered ? gv_calloc(1, sizeof *run, error) : NULL;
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
