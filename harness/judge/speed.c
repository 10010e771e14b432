#include "harness/judge/speed.h"
#include "backends/nvml/telemetry.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* The first that fits, from the most particular. A power cap comes last: under load it is normal. */
static gv_name likely_cause(const json_t *measurement, gv_bound bound)
{
    const json_t *seen = json_object_get(measurement, "telemetry");
    unsigned reasons = (unsigned)fmax(0, fmin(gv_number(seen, "clock_reasons"), 0xffff));
    double clock = gv_number(seen, "sm_mhz"), top = gv_number(seen, "max_sm_mhz");
    bool narrow = gv_number(seen, "link_generation") < gv_number(seen, "max_link_generation") ||
                  gv_number(seen, "link_width") < gv_number(seen, "max_link_width");
    const struct {
        bool applies;
        const char *words;
    } causes[] = {
        {bound == GV_BY_NEIGHBOURS && gv_number(seen, "link_width") > 0 && narrow,
         "its PCIe link is below its best"},
        {reasons & GV_POWER_BRAKE, "the server's power brake is on"},
        {reasons & (GV_HARDWARE_THERMAL | GV_SOFTWARE_THERMAL), "it is too hot"},
        {reasons & GV_HARDWARE_SLOWDOWN, "a hardware slowdown, from heat or the power supply"},
        {reasons & GV_APPLICATION_CLOCKS, "its clocks have been set low"},
        {gv_number(seen, "ecc_corrected") > 0, "ECC is correcting memory errors"},
        {reasons & GV_POWER_CAP, "it is at its power limit"},
        {clock > 0 && clock < 0.8 * top, "its clock is low, for no reason that NVML gives"},
    };
    size_t i = 0;
    while (i < GV_COUNT(causes) && !causes[i].applies)
        i++;
    gv_name cause;
    GV_SET(cause.text, "likely cause: %s",
           i < GV_COUNT(causes) ? causes[i].words
           : seen               ? "none was seen"
                                : "none was seen, for there is no telemetry");
    if (clock > 0)
        GV_APPEND(cause.text, "; clock %.0f of %.0f MHz", clock, top);
    if (gv_number(seen, "celsius") > 0)
        GV_APPEND(cause.text, "; %.0f C", gv_number(seen, "celsius"));
    if (gv_number(seen, "power_mw") > 0)
        GV_APPEND(cause.text, "; %.0f of %.0f W", gv_number(seen, "power_mw") / 1000,
                  gv_number(seen, "power_limit_mw") / 1000);
    if (i == 0)
        GV_APPEND(cause.text, "; PCIe %.0f x%.0f of %.0f x%.0f", gv_number(seen, "link_generation"),
                  gv_number(seen, "link_width"), gv_number(seen, "max_link_generation"),
                  gv_number(seen, "max_link_width"));
    return cause;
}

void gv_convict(gv_court *court, gv_code code, const json_t *device, json_t *measurement,
                double usual_limit_mw, const char *format, ...)
{
    gv_bound bound = gv_bound_of(device, measurement);
    double others = fmax(gv_number(device, "processes"),
                         gv_number(json_object_get(measurement, "telemetry"), "other_processes"));
    double limit = gv_number(device, "power_limit_mw");
    gv_name line = gv_work_title(measurement), cause = likely_cause(measurement, bound);
    if (bound != GV_BY_NEIGHBOURS && court->suspects && !json_object_get(measurement, "attempts")) {
        json_array_append(court->suspects, measurement);
        return;
    }
    if (bound == GV_BY_NEIGHBOURS) {
        code = GV_F_SPEED_NEIGHBOURS;
    } else if (others > 0) {
        code = GV_F_SPEED_BUSY;
        GV_SET(cause.text, "%.0f other process(es) were on the card", others);
    } else if (limit > 0 && limit < usual_limit_mw) {
        code = GV_F_SPEED_POWER_LIMIT;
        GV_SET(cause.text, "configuration: its power limit is %.0f W against %.0f W", limit / 1000,
               usual_limit_mw / 1000);
    }
    va_list values;
    va_start(values, format);
    GV_APPEND(line.text, ": ");
    vsnprintf(line.text + strlen(line.text), sizeof line.text - strlen(line.text), format, values);
    va_end(values);
    gv_add_evidence(gv_find_once(court->findings, code, gv_string(device, "id"), cause.text), "%s",
                    line.text);
}

void gv_mark_judged(json_t *device, const char *yardstick)
{
    json_t *marks = json_object_get(device, "speed_judged_by");
    if (!gv_lists(marks, yardstick))
        json_array_append_new(marks, json_string(yardstick));
}

static void judge_by_peers(gv_court *court, const json_t *devices, json_t *device, json_t *measurement,
                           gv_reading own)
{
    gv_estimate peers[GV_MAX_DEVICES];
    gv_allowance allowance = gv_allowance_of(device, measurement);
    gv_name model = gv_model_key(device), work = gv_work_key(measurement);
    size_t count = 0, i = 0;
    double usual_limit = 0;
    const json_t *peer = NULL;
    json_array_foreach(devices, i, peer) {
        gv_reading reading;
        if (count < GV_MAX_DEVICES && strcmp(gv_model_key(peer).text, model.text) == 0 &&
            gv_is(peer, "runtime", gv_string(device, "runtime")) &&
            gv_read_speed(gv_find_work(peer, &work), &reading)) {
            peers[count++] = gv_estimate_of(&reading, 1, allowance);
            usual_limit = fmax(usual_limit, gv_number(peer, "power_limit_mw"));
        }
    }
    if (count < 2)
        return;
    if (gv_bound_of(device, measurement) != GV_BY_NEIGHBOURS)
        gv_mark_judged(device, "peers");
    gv_contrast contrast =
        gv_contrast_of(gv_estimate_of(&own, 1, allowance), gv_faster_half(peers, count), allowance);
    if (contrast.slower)
        gv_convict(court, GV_F_SPEED_BELOW_PEERS, device, measurement, usual_limit,
                   "%.1f %s, %.0f%% slower than the faster half of %zu like cards",
                   gv_number(measurement, "median"), gv_string(measurement, "unit"),
                   100 * (1 - contrast.ratio), count);
}

static void judge_by_hardware(gv_court *court, json_t *device, json_t *measurement)
{
    const json_t *seen = json_object_get(measurement, "telemetry");
    double peak = gv_number(device, "peak_gb_s"), cache = gv_number(device, "cache"),
           speed = gv_number(measurement, "median");
    bool whole = !gv_starts_with(gv_string(device, "id"), "MIG-") &&
                 !json_is_true(json_object_get(device, "integrated"));
    if (gv_bound_of(device, measurement) == GV_BY_NEIGHBOURS)
        return;
    if (2 * gv_number(seen, "slowed_readings") > gv_number(seen, "readings"))
        gv_convict(court, GV_F_SPEED_SLOWDOWN, device, measurement, 0, "slowed in %.0f of %.0f readings",
                   gv_number(seen, "slowed_readings"), gv_number(seen, "readings"));
    if (gv_workload_of(measurement) != &gv_bandwidth || !whole || peak <= 0 || cache <= 0 ||
        gv_number(measurement, "bytes") < 8 * cache)
        return;
    gv_mark_judged(device, "hardware");
    if (speed < peak / 2)
        gv_convict(court, GV_F_SPEED_BELOW_PEAK, device, measurement, 0,
                   "%.1f GB/s, %.0f%% of the peak of %.0f", speed, 100 * speed / peak, peak);
}

/* A default size is dwarfed by start-up too, so the data must also be too few to fill a card. */
static void note_small_problem(gv_findings *findings, const json_t *device, const json_t *measurement)
{
    const gv_workload *workload = gv_workload_of(measurement);
    const json_t *seconds = json_object_get(measurement, "seconds");
    double startup = gv_number(json_object_get(device, "startup_seconds"), gv_string(measurement, "backend"));
    double kernels = gv_number(seconds, "sample"),
           rest = startup + gv_number(seconds, "compile") + gv_number(seconds, "transfer");
    if (workload && workload->scientific && gv_number(measurement, "bytes") < 4 * GV_MIB &&
        rest > 10 * kernels)
        gv_add_evidence(gv_find_once(findings, GV_F_SPEED_TOO_SMALL, gv_string(device, "id"), NULL),
                        "%s: %.2g s of kernels, against %.2g s of start-up, compiling and transfer",
                        gv_work_title(measurement).text, kernels, rest);
}

static void note_backend_gap(gv_findings *findings, const json_t *device, const json_t *measurement,
                             gv_reading own)
{
    const gv_workload *workload = gv_workload_of(measurement);
    const json_t *other = gv_other_backend(device, measurement);
    gv_reading theirs;
    if (workload && !workload->borrowed && gv_bound_of(device, measurement) != GV_BY_NEIGHBOURS &&
        gv_read_speed(other, &theirs) && own.speed < 0.75 * theirs.speed)
        gv_add_evidence(gv_find_once(findings, GV_F_SPEED_BACKENDS, gv_string(device, "id"), NULL),
                        "%s: %.0f%% of its speed on %s", gv_work_title(measurement).text,
                        100 * own.speed / theirs.speed, gv_string(other, "backend"));
}

void gv_judge_speed(gv_court *court, json_t *devices)
{
    size_t d = 0, m = 0;
    json_t *device = NULL, *measurement = NULL;
    json_array_foreach(devices, d, device)
        json_array_foreach(json_object_get(device, "measurements"), m, measurement) {
            gv_reading own;
            if (!gv_read_speed(measurement, &own) || gv_bound_of(device, measurement) == GV_NOT_A_SPEED)
                continue;
            judge_by_peers(court, devices, device, measurement, own);
            judge_by_hardware(court, device, measurement);
            note_small_problem(court->findings, device, measurement);
            note_backend_gap(court->findings, device, measurement, own);
        }
}
