#include "tests/sim/scenario.h"
#include "harness/support/files.h"
#include "harness/support/ini.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Datasheet figures, which only drive the virtual clock. */
static const sim_model models[] = {
    {"titan-xp", "TITAN Xp", 61, 30, 12196, 5705000, 384, 3072, 1582, 128, 32, 250, false, NULL},
    {"titan-rtx", "TITAN RTX", 75, 72, 24220, 7001000, 384, 6144, 1770, 64, 32, 280, false, NULL},
    {"v100", "Tesla V100-PCIE-32GB", 70, 80, 32510, 877000, 4096, 6144, 1380, 64, 2, 250, true, NULL},
    {"h100", "NVIDIA H100 80GB HBM3", 90, 132, 81559, 2619000, 5120, 51200, 1980, 128, 2, 700, true, NULL},
    {"h100-mig", "NVIDIA H100 80GB HBM3", 90, 16, 9984, 2619000, 640, 6400, 1980, 128, 2, 700, true,
     "1g.10gb"},
};

typedef struct {
    const char *name;
    size_t offset, text_size; /* a size of 0 means an int */
} key;
#define NUMBER(type, member)                                                                                 \
    {                                                                                                        \
#member, offsetof(type, member), 0                                                                   \
    }
#define TEXT(name, type, member)                                                                             \
    {                                                                                                        \
        name, offsetof(type, member), sizeof(((type *)0)->member)                                            \
    }
/* clang-format off */
static const key fault_keys[] = {
    TEXT("fault", sim_fault, kind), TEXT("at", sim_fault, at), NUMBER(sim_fault, nth), NUMBER(sim_fault, code),
    NUMBER(sim_fault, seed), {0}};
static const key node_keys[] = {
    TEXT("driver", sim_node, driver), NUMBER(sim_node, cuda), NUMBER(sim_node, nvml_error),
    NUMBER(sim_node, opencl), NUMBER(sim_node, number), {0}};
static const key card_keys[] = {
    NUMBER(sim_card, slices), NUMBER(sim_card, speed_percent), NUMBER(sim_card, memory_mib),
    NUMBER(sim_card, used_mib), NUMBER(sim_card, processes), NUMBER(sim_card, compute_mode),
    NUMBER(sim_card, hidden), NUMBER(sim_card, lost), NUMBER(sim_card, ecc_errors),
    NUMBER(sim_card, remap_pending), NUMBER(sim_card, remap_failed), NUMBER(sim_card, temperature),
    NUMBER(sim_card, throttle_reasons), NUMBER(sim_card, watts), NUMBER(sim_card, cache_kib),
    NUMBER(sim_card, link_generation), NUMBER(sim_card, slow_contexts), NUMBER(sim_card, ecc_rate),
    NUMBER(sim_card, no_peers), NUMBER(sim_card, peer_drops), NUMBER(sim_card, faulty_from),
    NUMBER(sim_card, faulty_until), NUMBER(sim_card, throttle_after), NUMBER(sim_card, dilation), {0}};
/* clang-format on */

static bool set(const key *keys, void *owner, const char *name, const char *value)
{
    while (keys->name && strcmp(keys->name, name) != 0)
        keys++;
    if (keys->text_size)
        snprintf((char *)owner + keys->offset, keys->text_size, "%s", value);
    else if (keys->name)
        *(int *)((char *)owner + keys->offset) = (int)strtol(value, NULL, 0);
    return keys->name;
}

static bool known(sim_node *node, const char *section, const char *name, const char *value)
{
    if (strcmp(section, "node") == 0)
        return set(node_keys, node, name, value) || set(fault_keys, &node->fault, name, value);
    if (strcmp(section, "opencl") == 0)
        return set(fault_keys, &node->opencl_fault, name, value);
    long number = strncmp(section, "card", 4) == 0 ? strtol(section + 4, NULL, 10) : -1;
    if (number < 0 || number >= SIM_MAX_CARDS)
        return false;
    sim_card *card = &node->cards[number];
    for (size_t i = 0; strcmp(name, "model") == 0 && i < sizeof models / sizeof *models; i++)
        if (strcmp(models[i].key, value) == 0) {
            *card = (sim_card){&models[i],
                               (int)number,
                               .slices = models[i].slice != NULL,
                               .speed_percent = 100,
                               .memory_mib = models[i].memory_mib,
                               .temperature = 55,
                               .watts = models[i].watts,
                               .cache_kib = models[i].cache_kib,
                               .link_generation = 3,
                               .dilation = 1};
            return true;
        }
    return card->model && (set(card_keys, card, name, value) || set(fault_keys, &card->fault, name, value));
}

static bool take(void *node, const char *section, const char *name, const char *value, gv_error *error)
{
    return known(node, section, name, value) ||
           gv_fail(error, GV_E_REFUSED, "", 0, "what is %s = %s?", name, value);
}

const char *sim_path(void)
{
    static char path[PATH_MAX / 2];
    char host[64] = "";
    const char *typed = getenv("GPUVET_SIM"), *mark = typed ? strstr(typed, "%n") : NULL;
    if (!mark || gethostname(host, sizeof host - 1) != 0)
        return typed;
    snprintf(path, sizeof path, "%.*s%s%s", (int)(mark - typed), typed, host, mark + 2);
    return path;
}

sim_node *sim_the_node(void)
{
    static sim_node node;
    if (node.cuda)
        return &node;
    node = (sim_node){.driver = "595.00-simulated", .cuda = 13020};
    const char *path = sim_path();
    gv_error error = {0};
    char *text = path ? gv_read_text(path, 16384, &error) : NULL;
    if (!text || !gv_ini_parse(path, text, take, &node, &error)) {
        fprintf(stderr, "GPUVET_SIM must name a scenario. %s\n", error.text);
        abort();
    }
    free(text);
    for (size_t i = 0; i < SIM_MAX_CARDS; i++)
        if (node.cards[i].model && !node.cards[i].hidden)
            node.cards[node.card_count++] = node.cards[i];
    return &node;
}

void sim_uuid(sim_device device, unsigned char uuid[16])
{
    /* With a zero byte inside, as real ones may have. */
    static const unsigned char base[16] = {0x51, 0, 0, 0xed, 0xde, 0xad, 0xbe, 0xef, 0, 1, 2, 3, 4, 5, 6, 7};
    memcpy(uuid, base, sizeof base);
    uuid[1] = (unsigned char)device.card->number;
    uuid[2] = (unsigned char)device.slice;
    uuid[8] = (unsigned char)sim_the_node()->number;
}

void sim_uuid_text(sim_device device, char *text, size_t size)
{
    snprintf(text, size, "%s-51%02x%02xed-dead-beef-%02x01-020304050607", device.slice ? "MIG" : "GPU",
             device.card->number, device.slice, sim_the_node()->number);
}

void sim_name(sim_device device, char *text, size_t size)
{
    const sim_model *model = device.card->model;
    snprintf(text, size, "%s%s%s (simulated)", model->name, device.slice ? " MIG " : "",
             device.slice ? model->slice : "");
}

size_t sim_memory(sim_device device)
{
    return (size_t)device.card->memory_mib << 20;
}

unsigned sim_bus(const sim_card *card)
{
    return 0x3b + (unsigned)card->number;
}

static sim_device by_uuid(sim_node *node, const char *prefix, size_t length)
{
    sim_device found = {0};
    int matches = 0;
    for (sim_card *card = node->cards; card < node->cards + node->card_count; card++)
        for (int slice = 0; slice <= card->slices; slice++) {
            char text[64];
            sim_uuid_text((sim_device){card, slice}, text, sizeof text);
            if (length >= 4 && strncmp(text, prefix, length) == 0 && !matches++)
                found = (sim_device){card, slice};
        }
    return matches == 1 ? found : (sim_device){0};
}

/* The default order puts the fastest card first, and leaves the rest along the bus. */
static void order_cards(sim_node *node, sim_card **order)
{
    const char *wanted = getenv("CUDA_DEVICE_ORDER");
    size_t first = 0;
    for (size_t i = 0; i < node->card_count && !(wanted && strcmp(wanted, "PCI_BUS_ID") == 0); i++)
        if (node->cards[i].model->arch > node->cards[first].model->arch)
            first = i;
    for (size_t i = 0; i < node->card_count; i++)
        order[i] = &node->cards[i == 0 ? first : i <= first ? i - 1 : i];
}

int sim_visible(sim_device visible[SIM_MAX_CARDS])
{
    sim_node *node = sim_the_node();
    sim_card *order[SIM_MAX_CARDS];
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    const char *entry = mask ? mask : "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15";
    bool uuids = entry[0] == 'G' || entry[0] == 'M';
    int count = 0;
    order_cards(node, order);
    for (; entry; entry = strchr(entry, ',') ? strchr(entry, ',') + 1 : NULL) {
        char *end = NULL;
        unsigned long number = strtoul(entry, &end, 10);
        sim_device device =
            uuids ? by_uuid(node, entry, strcspn(entry, ","))
                  : (sim_device){end != entry && number < node->card_count ? order[number] : NULL, 0};
        if (!device.card)
            break;
        for (int i = 0; i < count; i++)
            if (visible[i].card == device.card)
                return -1;
        if (device.card->slices) { /* a process gets one slice, and nothing else */
            visible[0] = (sim_device){device.card, device.slice ? device.slice : 1};
            return 1;
        }
        if (!device.card->lost)
            visible[count++] = device;
    }
    return count;
}

void sim_age(sim_card *card, double seconds)
{
    char path[PATH_MAX];
    double age = 0;
    if (!card->throttle_after)
        return;
    snprintf(path, sizeof path, "%s.age%d", sim_path(), card->number);
    int file = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    if (flock(file, LOCK_EX) != 0 || pread(file, &age, sizeof age, 0) < 0)
        abort();
    age += seconds * card->dilation;
    if (pwrite(file, &age, sizeof age, 0) < 0)
        abort();
    close(file);
    if (age > card->throttle_after) {
        card->speed_percent = 60;
        card->temperature = 92;
        card->throttle_reasons = 0x20;
    }
}

bool sim_strikes(sim_fault *fault, const char *at)
{
    if (strcmp(fault->at, at) != 0 || (++fault->calls != fault->nth && fault->nth))
        return false;
    sim_log("struck", "%s %d", at, (int)getpid());
    if (strcmp(fault->kind, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (strcmp(fault->kind, "kill") == 0)
        raise(SIGKILL);
    while (strcmp(fault->kind, "hang") == 0)
        pause();
    return true;
}

void sim_corrupt(sim_fault *fault, unsigned char *output, const unsigned char *before, size_t bytes)
{
    unsigned short state[3] = {(unsigned short)fault->seed, (unsigned short)bytes, 0x5eed};
    nrand48(state);
    size_t word = (size_t)nrand48(state) % (bytes / 4);
    /* Every other seed takes the lowest bit of a word, which no tolerance would notice. */
    unsigned bit = fault->seed % 2 ? (unsigned)nrand48(state) % 32 : 0;
    uint32_t *words = (uint32_t *)output;
    if (strcmp(fault->kind, "flip") == 0) {
        words[word] ^= 1U << bit;
        sim_log("damage", "%zu", 4 * word + bit / 8);
    } else if (strcmp(fault->kind, "stuck") == 0) {
        static int value = -1;
        word = (size_t)fault->code / 4;
        value = value < 0 ? !(words[word] & 1) : value;
        words[word] = (words[word] & ~1U) | (unsigned)value;
    } else if (strcmp(fault->kind, "unwritten") == 0) {
        memcpy(output + fault->code, before + fault->code, 256);
    } else if (strcmp(fault->kind, "bias") == 0) {
        for (float *value = (float *)output; value < (float *)(output + bytes); value++)
            *value *= *value > 0 ? 1.001F : 1;
    }
}

void sim_log(const char *log, const char *format, ...)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s", sim_path(), log);
    FILE *file = fopen(path, "ae");
    if (!file)
        abort();
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    fclose(file);
}
