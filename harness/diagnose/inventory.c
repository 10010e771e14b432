#include "harness/diagnose/inventory.h"

#include <stdlib.h>
#include <string.h>

/* By UUID, else by PCI address. Slices share an address; OpenCL can only mean the one that CUDA shows. */
static gv_card *find_card(gv_inventory *inventory, const gv_device_info *device, size_t backend)
{
    gv_card *same_address = NULL;
    for (gv_card *card = inventory->cards; card < inventory->cards + inventory->count; card++) {
        if (strcmp(card->info.id, device->id) == 0 && !(card->info.sliced && backend != GV_CUDA))
            return card;
        if (*device->pci && strcmp(card->info.pci, device->pci) == 0 && !card->info.sliced &&
            (backend == GV_OPENCL ? card->via[GV_CUDA] || !same_address : !gv_is_slice(device)))
            same_address = card;
    }
    return same_address;
}

/* NVML knows a card's health and limits; the first backend to list it knows what it computes with. */
static void merge(gv_card *card, const gv_device_info *device, size_t backend)
{
    gv_device_info *info = &card->info;
    if (card->via[backend])
        return;
    card->via[backend] = device;
    if (info->units)
        return;
    info->units = device->units;
    info->integrated = device->integrated;
    info->memory = device->memory;
    info->cache = device->cache;
    info->fp64_ratio = device->fp64_ratio;
    info->memory_khz = device->memory_khz;
    info->bus_bits = device->bus_bits;
    info->arch = device->arch ? device->arch : info->arch;
}

static void add_devices(gv_inventory *inventory, size_t backend, bool cpus)
{
    const gv_survey *survey = &inventory->facts->backends[backend];
    for (const gv_device_info *device = survey->devices; device < survey->devices + survey->device_count;
         device++) {
        gv_card *card = device->cpu == cpus ? find_card(inventory, device, backend) : NULL;
        if (!card && device->cpu == cpus && inventory->count < GV_MAX_DEVICES) {
            card = &inventory->cards[inventory->count++];
            card->info = *device;
        }
        if (card)
            merge(card, device, backend);
    }
}

static bool nvidia_granted(const gv_inventory *inventory, size_t at)
{
    const gv_facts *facts = inventory->facts;
    const gv_grant *grant = &inventory->grant;
    const gv_card *card = &inventory->cards[at];
    bool has_slices = at + 1 < facts->nvml.device_count && gv_is_slice(&facts->nvml.devices[at + 1]);
    if (card->via[GV_CUDA])
        return true;
    if (!grant->masked)
        return !(card->info.sliced && has_slices);
    /* The driver's reading of the mask is the truth. Ours stands in for the cards that it did not show. */
    if (facts->backends[GV_CUDA].device_count >= grant->mask.wanted)
        return false;
    if (facts->nvml.device_count)
        return at < facts->nvml.device_count && grant->mask.selects[at];
    return !facts->backends[GV_CUDA].device_count &&
           !grant->mask.problem; /* NVIDIA's OpenCL obeys the mask */
}

static void mark_granted(gv_inventory *inventory)
{
    gv_grant *grant = &inventory->grant;
    size_t nvidia = 0, others = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        nvidia += inventory->cards[i].info.nvidia;
        others += !inventory->cards[i].info.nvidia && !inventory->cards[i].info.cpu;
    }
    /* Other vendors' runtimes apply the scheduler's list themselves. If one did not, any card may be ours. */
    if (grant->state == GV_GRANTED && !nvidia && others > gv_max(gv_grant_expected(grant), grant->count))
        grant->state = GV_GRANT_UNKNOWN;
    if (grant->state == GV_NOT_GRANTED || grant->state == GV_GRANT_UNKNOWN)
        return;
    for (size_t i = 0; i < inventory->count; i++) {
        gv_card *card = &inventory->cards[i];
        if (card->info.nvidia)
            card->granted = nvidia_granted(inventory, i);
        else /* beside NVIDIA cards in a job it is the board's display chip */
            card->granted = !card->info.cpu && (grant->state == GV_UNMANAGED || !nvidia);
    }
}

gv_inventory *gv_inventory_new(const gv_facts *facts)
{
    gv_inventory *inventory = calloc(1, sizeof *inventory);
    if (!inventory)
        return NULL;
    inventory->facts = facts;
    gv_grant_resolve(&inventory->grant, facts);
    for (; inventory->count < facts->nvml.device_count; inventory->count++)
        inventory->cards[inventory->count].info = facts->nvml.devices[inventory->count];
    for (int cpus = 0; cpus < 2; cpus++)
        for (size_t backend = 0; backend < GV_BACKEND_COUNT; backend++)
            add_devices(inventory, backend, cpus);
    mark_granted(inventory);
    return inventory;
}

size_t gv_granted_gpus(const gv_inventory *inventory)
{
    size_t count = 0;
    for (size_t i = 0; i < inventory->count; i++)
        count += inventory->cards[i].granted;
    return count;
}

bool gv_gpu_free_host(const gv_inventory *inventory)
{
    const gv_facts *facts = inventory->facts;
    /* An NVIDIA driver that fails in any other way has found its kernel module, and so a card. */
    const gv_error *cuda = &facts->backends[GV_CUDA].error;
    bool idle_driver = cuda->kind == GV_FINE || cuda->kind == GV_E_ABSENT || cuda->kind == GV_E_NO_DEVICE ||
                       strstr(gv_library_of(&facts->backends[GV_CUDA], "cuda")->path, "/stubs/");
    return (!inventory->count || inventory->cards[0].info.cpu) && inventory->grant.state != GV_GRANTED &&
           !facts->system.pci_cards && !facts->system.device_files && !facts->system.denied_files &&
           idle_driver;
}

static bool picks(const char *word, size_t index, const gv_device_info *info)
{
    if (gv_all_digits(word) && strlen(word) < 4)
        return strtoul(word, NULL, 10) == index;
    /* nvidia-smi writes the PCI domain with eight digits, and lspci leaves it out. */
    size_t typed = strlen(word), known = strlen(info->pci), common = gv_min(typed, known);
    if (strchr(word, ':'))
        return common >= strlen("00:00.0") &&
               strcasecmp(word + typed - common, info->pci + known - common) == 0;
    return strncasecmp(info->id, word, typed) == 0 || strcasestr(info->name, word);
}

bool gv_select_cards(const gv_inventory *inventory, const char *selector, bool chosen[GV_MAX_DEVICES],
                     gv_error *error)
{
    char item[128], known[400] = "";
    for (size_t i = 0; i < inventory->count; i++)
        GV_APPEND(known, "%s%zu (%s)", i ? ", " : "", i, inventory->cards[i].info.name);
    if (!selector[strspn(selector, ", ")])
        return gv_refuse(error, "--device needs a number, id, PCI address or name from `gpuvet list`");
    GV_EACH(item, selector, ",") {
        const char *word = gv_trim(item);
        bool matched = false, ours = false;
        for (size_t i = 0; i < inventory->count && *word; i++) {
            const gv_card *card = &inventory->cards[i];
            bool picked = picks(word, i, &card->info);
            bool allowed = card->granted || card->info.cpu ||
                           (inventory->grant.state == GV_GRANT_UNKNOWN && !card->info.sliced);
            matched |= picked;
            ours |= picked && allowed;
            chosen[i] |= picked && allowed;
        }
        if (!matched)
            return gv_refuse(error, "no device matches '%s'; this host has %s", word,
                             *known ? known : "none");
        if (!ours)
            return gv_refuse(
                error, "device '%s' is not granted to this job; `gpuvet list` shows those that are", word);
    }
    return true;
}
