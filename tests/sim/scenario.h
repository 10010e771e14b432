/* The node that the simulated driver and the OpenCL layer pretend to be. docs/testing.md has the format. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SIM_MAX_CARDS = 16
};

typedef struct {
    const char *key, *name;
    int arch, units, memory_mib, memory_khz, bus_bits, cache_kib, clock_mhz, lanes, fp64_ratio, watts;
    bool ecc;
    const char *slice; /* the MIG profile, for a model that is cut into slices */
} sim_model;

typedef struct {
    char kind[16]; /* error, crash, hang, or a fault of the data: see sim_corrupt */
    char at[48];   /* the API function, or for the data the kernel */
    int nth;       /* which call of it, from 1; 0 for all */
    int code, seed;
    int calls;
} sim_fault;

typedef struct {
    const sim_model *model;
    int number; /* of its section: fixes the UUID and the PCI address */
    int slices;
    int speed_percent, memory_mib, used_mib, processes, compute_mode;
    int hidden, lost, ecc_errors, remap_pending, remap_failed;
    int temperature, throttle_reasons, watts, cache_kib, link_generation;
    int slow_contexts; /* if not 0, only that many run at speed_percent */
    int ecc_rate;      /* new uncorrected errors at each query under load */
    int no_peers, peer_drops;
    int faulty_from, faulty_until; /* if not 0, the first and the last context in which the fault strikes */
    int throttle_after,
        dilation; /* seconds of work until it overheats; a virtual second counts for this many */
    sim_fault fault;
} sim_card;

/* A card, or one of its slices. */
typedef struct {
    sim_card *card;
    int slice; /* from 1; 0 for the card itself */
} sim_device;

typedef struct {
    char driver[32];
    int cuda, nvml_error, opencl;
    int number; /* tells its cards from those of other nodes */
    sim_fault fault, opencl_fault;
    size_t card_count;
    sim_card cards[SIM_MAX_CARDS];
} sim_node;

/* GPUVET_SIM, with the host's name in place of a %n. */
const char *sim_path(void);
/* Reads that file, once. Cards hidden by a device cgroup are left out. */
sim_node *sim_the_node(void);

/* The devices that CUDA_VISIBLE_DEVICES selects, in order; -1 if it names one twice. */
int sim_visible(sim_device visible[SIM_MAX_CARDS]);

void sim_uuid(sim_device device, unsigned char uuid[16]);
void sim_uuid_text(sim_device device, char *text, size_t size);
void sim_name(sim_device device, char *text, size_t size);
size_t sim_memory(sim_device device);
unsigned sim_bus(const sim_card *card);

/* Adds to the work that a card has done in all processes, and lets it overheat once that is enough. */
void sim_age(sim_card *card, double seconds);

/* Counts a call, and says whether the fault strikes it. A crash or a hang does not return. */
bool sim_strikes(sim_fault *fault, const char *at);

/*
 * Damages a kernel's output: `flip` one seeded bit, hold one `stuck` at the wrong value, leave a stretch
 * `unwritten`, or `bias` every float alike. The place goes to the "damage" log.
 */
void sim_corrupt(sim_fault *fault, unsigned char *output, const unsigned char *before, size_t bytes);

/* The driver and the layer set this variable while their process has a context, for NVML to count it. */
#define SIM_HOLDING "GPUVET_SIM_HOLDING"

/* Appends a line to the file <scenario>.<log>. */
void sim_log(const char *log, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
