/* Judging the site's own programs on each card: that our kernels run says nothing of theirs. */
#include "harness/inspect/models.h"
#include "harness/run/passes.h"

static void judge_on_card(gv_run_state *run, const char *name, const gv_program *program,
                          const gv_error *unread, size_t index)
{
    const gv_card *card = run->plans[index].card;
    json_t *device = json_array_get(json_object_get(run->result, "devices"), index), *finding = NULL,
           *details = NULL;
    gv_findings own = gv_findings_for(run->inventory);
    gv_models models = {0};
    size_t i = 0;
    gv_add_card_model(&models, run->inventory, card);
    if (unread->kind)
        gv_find(&own, GV_F_BINARY_UNREADABLE, NULL, "%s", unread->text);
    else
        details = gv_judge_program(&own, program, &models);
    const char *runs = gv_string(json_array_get(json_object_get(details, "targets"), 0), "runs");
    json_object_set_new(gv_member(device, "programs", json_object), name,
                        json_string(*runs ? runs : "unknown"));
    json_array_foreach(own.list, i, finding)
        json_object_update_new(finding, json_pack("{ss ss}", "device", card->info.id, "program", name));
    json_array_extend(run->findings.list, own.list);
    json_decref(own.list);
    json_decref(details);
}

void gv_judge_programs(gv_run_state *run)
{
    size_t p = 0;
    const json_t *name = NULL;
    json_array_foreach(run->request->programs, p, name) {
        gv_program program = {0};
        gv_error unread = {0};
        gv_program_add(&program, json_string_value(name), &unread);
        for (size_t i = 0; i < run->plan_count; i++)
            if (!*run->plans[i].card->info.problem)
                judge_on_card(run, json_string_value(name), &program, &unread, i);
        gv_program_release(&program);
    }
}
