/* Why a job has no card, or not the cards that it should. */
#include "backends/nvml/api.h"
#include "harness/diagnose/rules.h"

#include <string.h>

static const char mask_variable[] = "CUDA_VISIBLE_DEVICES";

static void add_counts(json_t *finding, const gv_inventory *inventory)
{
    const gv_facts *facts = inventory->facts;
    if (facts->backends[GV_CUDA].error.kind)
        gv_add_evidence(finding, "CUDA: %s", facts->backends[GV_CUDA].error.text);
    gv_add_evidence(finding, "NVIDIA cards: %zu visible to CUDA, %zu known to the driver, %d on the PCI bus",
                    facts->backends[GV_CUDA].device_count, gv_reachable_cards(facts),
                    facts->system.pci_cards);
}

static json_t *about_job(gv_findings *findings, gv_code code, const gv_inventory *inventory)
{
    const gv_grant *grant = &inventory->grant;
    if (!grant->job)
        return gv_find(findings, code, NULL, "no batch job on %s", inventory->facts->host);
    return gv_find(findings, code, NULL, "%s job %s on %s%s%s", gv_schedulers[grant->scheduler].name,
                   grant->job, inventory->facts->host, *grant->source ? ": " : "", grant->source);
}

static json_t *about_mask(gv_findings *findings, gv_code code, const gv_inventory *inventory)
{
    const char *text = gv_variable(inventory->facts, mask_variable);
    json_t *finding =
        text ? gv_find(findings, code, NULL, "%s='%s'", mask_variable, text)
             : gv_find(findings, code, NULL, "%s is not set, so programs start on card 0", mask_variable);
    if (*inventory->grant.source && !gv_starts_with(inventory->grant.source, mask_variable))
        gv_add_evidence(finding, "the grant: %s", inventory->grant.source);
    return finding;
}

static bool check_grant(gv_findings *findings, const gv_inventory *inventory)
{
    const gv_facts *facts = inventory->facts;
    const gv_grant *grant = &inventory->grant;
    /* The shell that salloc opens is in the job, but on no node of it. */
    bool asked = gv_variable(facts, "SLURM_GPUS") || gv_variable(facts, "SLURM_GPUS_PER_NODE");
    bool elsewhere = facts->system.gpufile_lines || (grant->scheduler == GV_SLURM && asked);
    bool cards_here = inventory->count && !inventory->cards[0].info.cpu;
    if (grant->state == GV_NOT_GRANTED || (grant->state == GV_GRANT_UNKNOWN && gv_gpu_free_host(inventory)))
        add_counts(about_job(findings, elsewhere ? GV_F_GRANT_ELSEWHERE : GV_F_GRANT_NONE, inventory),
                   inventory);
    else if (grant->state == GV_GRANT_UNKNOWN && cards_here)
        add_counts(about_job(findings, GV_F_GRANT_UNKNOWN, inventory), inventory);
    else
        return true;
    return false;
}

/* Only the scheduler's word can convict a node. Where a mask of numbers is all there is, a user may have
 * typed it. */
static bool vouched_for(const gv_grant *grant)
{
    const gv_mask *mask = &grant->mask;
    bool uuids = mask->wanted && !mask->numeric && mask->problem != GV_MASK_INVALID;
    return grant->state == GV_GRANTED && (grant->count || grant->shared || uuids);
}

/* A mask that looks as the scheduler would set it is not at fault when it names a card that has gone. */
static bool schedulers_own(const gv_grant *grant)
{
    return vouched_for(grant) && (!grant->count || strcmp(grant->mask_text, grant->list) == 0 ||
                                  (!grant->mask.renumbered && grant->mask.wanted <= grant->count));
}

static bool check_mask(gv_findings *findings, const gv_inventory *inventory)
{
    const gv_grant *grant = &inventory->grant;
    const gv_mask *mask = &grant->mask;
    size_t reachable = gv_reachable_cards(inventory->facts);
    bool satisfied = !mask->problem || inventory->facts->backends[GV_CUDA].device_count >= mask->wanted;
    if (!grant->masked || !reachable || (mask->wanted && satisfied))
        return true;
    gv_code code = !mask->wanted                       ? GV_F_MASK_EMPTY
                   : mask->problem == GV_MASK_REPEATED ? GV_F_MASK_REPEATED
                                                       : GV_F_MASK_INVALID;
    if (mask->problem == GV_MASK_NO_SUCH_CARD && grant->confined && reachable == grant->count &&
        mask->numeric && mask->renumbered)
        code = GV_F_MASK_HOST_NUMBERS;
    else if (mask->problem == GV_MASK_NO_SUCH_CARD && schedulers_own(grant))
        return true;
    json_t *finding = about_mask(findings, code, inventory);
    if (mask->problem)
        gv_add_evidence(finding, "the entry at fault is '%s'", mask->entry);
    add_counts(finding, inventory);
    return false;
}

static void advise_on_mask(gv_findings *findings, const gv_inventory *inventory, bool corrects)
{
    const gv_facts *facts = inventory->facts;
    const gv_grant *grant = &inventory->grant;
    const char *order = gv_variable(facts, "CUDA_DEVICE_ORDER");
    size_t slices = 0;
    bool mixed = false;
    for (size_t i = 0; i < facts->nvml.device_count; i++) {
        slices += inventory->cards[i].granted && gv_is_slice(&inventory->cards[i].info);
        mixed |= !gv_is_slice(&facts->nvml.devices[i]) &&
                 strcmp(facts->nvml.devices[i].name, facts->nvml.devices[0].name) != 0;
    }
    if (grant->overridden) {
        json_t *finding =
            about_mask(findings, corrects ? GV_F_MASK_OVERRIDDEN : GV_F_MASK_CONFLICT, inventory);
        if (!gv_variable(facts, mask_variable))
            gv_set_fix(finding, "Start your program with:  gpuvet exec -- <program>");
    } else if (grant->mask.junk) {
        about_mask(findings, GV_F_MASK_JUNK, inventory);
    } else if (grant->masked && grant->mask.wanted < grant->count) {
        about_mask(findings, GV_F_MASK_NARROW, inventory);
    }
    if (mixed && grant->mask.numeric && !(order && strcmp(order, "PCI_BUS_ID") == 0))
        about_mask(findings, GV_F_MASK_ORDER, inventory);
    if (slices > 1 && slices > facts->backends[GV_CUDA].device_count && !facts->backends[GV_CUDA].error.kind)
        gv_find(findings, GV_F_MIG_ONE_SLICE, NULL, "%zu slices are granted; CUDA shows a process %zu",
                slices, facts->backends[GV_CUDA].device_count);
    if (grant->shared)
        about_job(findings, GV_F_GRANT_SHARED, inventory);
}

/* The first cause that fits, from the most particular. GV_FINDING_COUNT leaves it to CUDA's own error. */
static gv_code why_no_card(const gv_inventory *inventory)
{
    const gv_facts *facts = inventory->facts;
    const gv_system *system = &facts->system;
    const gv_grant *grant = &inventory->grant;
    gv_error_kind cuda = facts->backends[GV_CUDA].error.kind;
    bool host_has_cards = system->pci_cards || vouched_for(grant);
    bool silent = cuda == GV_FINE || cuda == GV_E_ABSENT || cuda == GV_E_NO_DEVICE;
    const struct {
        bool applies;
        gv_code code;
    } causes[] = {
        {system->adopted && !grant->job, GV_F_GRANT_SSH},
        {gv_gpu_free_host(inventory) && !grant->job && grant->scheduler != GV_NO_SCHEDULER, GV_F_LOGIN_NODE},
        {system->container && facts->nvml.error.code == GV_NVML_ERROR_UNKNOWN, GV_F_CONTAINER_LOST},
        {system->denied_files && !system->device_files && grant->state != GV_GRANTED, GV_F_DEVICE_DENIED},
        {*system->pci_lost, GV_F_DEVICE_LOST},
        {!silent || facts->nvml.error.code == GV_NVML_ERROR_LIB_RM_VERSION_MISMATCH, GV_FINDING_COUNT},
        {system->container && host_has_cards &&
             (cuda == GV_E_ABSENT || (system->pci_cards && !system->device_files)),
         GV_F_CONTAINER_NO_GPU},
        {system->pci_cards && !*system->kernel_module, GV_F_DRIVER_NOT_LOADED},
        {system->pci_cards && cuda == GV_E_ABSENT, GV_F_DRIVER_ABSENT},
        {host_has_cards, GV_F_DEVICE_MISSING},
    };
    for (size_t i = 0; i < GV_COUNT(causes); i++)
        if (causes[i].applies)
            return causes[i].code;
    return GV_F_DEVICE_NONE;
}

static void explain_no_card(gv_findings *findings, const gv_inventory *inventory)
{
    const gv_facts *facts = inventory->facts;
    gv_code code = why_no_card(inventory);
    if (code == GV_FINDING_COUNT && facts->backends[GV_CUDA].error.kind) {
        gv_explain(findings, facts, NULL, GV_CUDA, "listing the cards", &facts->backends[GV_CUDA].error);
        return;
    }
    json_t *finding = about_job(findings, code == GV_FINDING_COUNT ? GV_F_DRIVER_MISMATCH : code, inventory);
    if (code != GV_F_LOGIN_NODE)
        add_counts(finding, inventory);
    if (code == GV_F_DEVICE_LOST)
        gv_add_evidence(finding, "no answer from %s", facts->system.pci_lost);
    if (code == GV_F_DEVICE_NONE && facts->backends[GV_OPENCL].error.kind)
        gv_add_evidence(finding, "OpenCL: %s", facts->backends[GV_OPENCL].error.text);
}

static void check_count(gv_findings *findings, const gv_inventory *inventory, size_t expect)
{
    const gv_facts *facts = inventory->facts;
    const gv_grant *grant = &inventory->grant;
    size_t found = gv_granted_gpus(inventory), due = gv_grant_expected(grant);
    bool ours_lost = false, other_lost = false;
    for (size_t i = 0; i < inventory->count; i++)
        *(inventory->cards[i].granted ? &ours_lost : &other_lost) |= inventory->cards[i].info.lost;
    /* Outside a job, and with no mask, every card of the host is ours. */
    bool whole_host = grant->state == GV_UNMANAGED && !grant->masked && !facts->system.denied_files &&
                      !facts->system.container;
    bool dropped = *facts->system.pci_lost && !ours_lost;
    json_t *finding = NULL;
    if (found < due && !dropped && !vouched_for(grant))
        finding = about_mask(findings, GV_F_MASK_INVALID, inventory);
    else if (found < due || (whole_host && (found < expect || dropped)))
        finding = about_job(findings, dropped ? GV_F_DEVICE_LOST : GV_F_DEVICE_MISSING, inventory);
    else if (found < expect)
        finding = about_job(findings, GV_F_DEVICE_TOO_FEW, inventory);
    else if (dropped || other_lost)
        add_counts(about_job(findings, GV_F_DEVICE_OTHER_LOST, inventory), inventory);
    if (finding && found < gv_max(due, expect))
        gv_add_evidence(finding, "%zu GPU(s) expected, %zu found", gv_max(due, expect), found);
    if (finding && dropped)
        gv_add_evidence(finding, "no answer from %s", facts->system.pci_lost);
    if (finding)
        add_counts(finding, inventory);
}

void gv_check_allocation(gv_findings *findings, const gv_inventory *inventory, bool corrects, size_t expect)
{
    const gv_error *unread = &inventory->facts->system.error;
    if (unread->kind)
        gv_find(findings, GV_F_RUN_HOST_ERROR, NULL, "reading the host's files: %s", unread->text);
    if (unread->kind || !check_grant(findings, inventory) || !check_mask(findings, inventory))
        return;
    if (!gv_granted_gpus(inventory)) {
        explain_no_card(findings, inventory);
        return;
    }
    check_count(findings, inventory, expect);
    advise_on_mask(findings, inventory, corrects);
}
