/* `gpuvet list` */
#include "harness/cli/cli.h"
#include "harness/diagnose/gather.h"
#include "harness/report/terminal.h"
#include "harness/results/store.h"
#include "harness/run/record.h"

#include <stdlib.h>

static gv_verdict run(const gv_arguments *arguments, gv_error *error)
{
    gv_facts *facts = gv_facts_new();
    gv_catch_interrupts();
    gv_inventory *inventory = facts ? gv_gather(facts, GV_DRIVER_DEADLINE) : NULL;
    if (!inventory || gv_interrupt()) {
        gv_refuse(error, "%s", inventory ? "stopped by a signal" : "out of memory");
    } else {
        gv_findings findings = gv_findings_for(inventory);
        gv_diagnose(&findings, inventory, true);
        json_t *document = gv_record_context(inventory);
        json_object_set_new(document, "findings", findings.list);
        json_object_set_new(document, "devices", gv_inventory_to_json(inventory));
        if (arguments->json) {
            gv_write_json(document, stdout);
        } else {
            gv_print_devices(document);
            gv_print_findings(document);
        }
        json_decref(document);
    }
    free(inventory);
    gv_facts_free(facts);
    return error->kind ? GV_EXIT_FAILURE : GV_OK;
}

const gv_command gv_list_command = {
    .name = "list",
    .summary = "Show each device: the backends that reach it, whether it is granted, and its peaks.",
    .example = "srun --gres=gpu:1 gpuvet list",
    .run = run,
};
