#include "harness/judge/speed.h"
#include "harness/judge/peers.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The first that fits, from the most particular. A power cap comes last: under load it is normal. */
static gv_name likely_cause(const gv_figure *figure)
{
    const gv_telemetry *seen = &figure->seen;
    bool narrow =
        seen->link_generation < seen->max_link_generation || seen->link_width < seen->max_link_width;
    const struct {
        bool applies;
        const char *words;
    } causes[] = {
        {figure->bound == GV_BY_NEIGHBOURS && seen->link_width && narrow, "its PCIe link is below its best"},
        {seen->reasons & GV_POWER_BRAKE, "the server's power brake is on"},
        {seen->reasons & (GV_HARDWARE_THERMAL | GV_SOFTWARE_THERMAL), "it is too hot"},
        {seen->reasons & GV_HARDWARE_SLOWDOWN, "a hardware slowdown, from heat or the power supply"},
        {seen->reasons & GV_APPLICATION_CLOCKS, "its clocks have been set low"},
        {seen->corrected, "ECC is correcting memory errors"},
        {seen->reasons & GV_POWER_CAP, "it is at its power limit"},
        {seen->sm_mhz && seen->sm_mhz < 0.8 * seen->max_sm_mhz,
         "its clock is low, for no reason that NVML gives"},
        {seen->readings, "none was seen"},
        {true, "none was seen, for there is no telemetry"},
    };
    size_t i = 0;
    while (!causes[i].applies)
        i++;
    gv_name cause;
    GV_SET(cause.text, "likely cause: %s", causes[i].words);
    if (seen->sm_mhz)
        GV_APPEND(cause.text, "; clock %u of %u MHz", seen->sm_mhz, seen->max_sm_mhz);
    if (seen->celsius)
        GV_APPEND(cause.text, "; %u C", seen->celsius);
    if (seen->milliwatts)
        GV_APPEND(cause.text, "; %.0f of %.0f W", 1e-3 * seen->milliwatts, 1e-3 * seen->limit_milliwatts);
    if (i == 0)
        GV_APPEND(cause.text, "; PCIe %u x%u of %u x%u", seen->link_generation, seen->link_width,
                  seen->max_link_generation, seen->max_link_width);
    return cause;
}

/* A problem too small for a card times the host's launches, so only a lower clock points at the card. */
static bool bound_by_launches(const gv_figure *figure, gv_usual usual)
{
    return figure->small && usual.sm_mhz && figure->seen.sm_mhz > 0.95 * usual.sm_mhz;
}

void gv_convict(json_t *suspects, gv_code code, const gv_figure *figure, gv_usual usual, const char *format,
                ...)
{
    gv_name line = gv_figure_title(figure), cause = likely_cause(figure);
    if (figure->bound == GV_BY_NEIGHBOURS || bound_by_launches(figure, usual)) {
        code = GV_F_SPEED_NEIGHBOURS;
    } else if (figure->pending) {
        json_array_append(suspects, figure->pending);
        return;
    } else if (figure->processes) {
        code = GV_F_SPEED_BUSY;
        GV_SET(cause.text, "%u other process(es) were on the card", figure->processes);
    } else if (figure->limit_mw && figure->limit_mw < usual.limit_mw) {
        code = GV_F_SPEED_POWER_LIMIT;
        GV_SET(cause.text, "configuration: its power limit is %.0f W against %.0f W", 1e-3 * figure->limit_mw,
               1e-3 * usual.limit_mw);
    }
    json_t *finding = gv_find_once(figure->findings, code, figure->device, cause.text);
    GV_APPEND(line.text, ": ");

    va_list values;
    va_start(values, format);
    vsnprintf(line.text + strlen(line.text), sizeof line.text - strlen(line.text), format, values);
    va_end(values);
    gv_add_evidence(finding, "%s", line.text);
}

gv_figure gv_summon(gv_court *court, const json_t *device, json_t *measurement)
{
    gv_figure figure = gv_figure_of(device, measurement, "");
    figure.findings = court->findings;
    figure.pending = court->suspects && !json_object_get(measurement, "attempts") ? measurement : NULL;
    return figure;
}

void gv_mark_judged(json_t *device, const char *yardstick)
{
    json_t *marks = json_object_get(device, "speed_judged_by");
    if (!gv_lists(marks, yardstick))
        json_array_append_new(marks, json_string(yardstick));
}

static void judge_by_hardware(gv_court *court, json_t *device, const json_t *measurement,
                              const gv_figure *figure)
{
    double peak = gv_number(device, "peak_gb_s"), cache = gv_number(device, "cache");
    bool whole =
        !gv_starts_with(figure->device, "MIG-") && !json_is_true(json_object_get(device, "integrated"));
    if (figure->bound == GV_BY_NEIGHBOURS)
        return;
    if (figure->seen.slowed > figure->seen.readings / 2)
        gv_convict(court->suspects, GV_F_SPEED_SLOWDOWN, figure, (gv_usual){0}, "slowed in %u of %u readings",
                   figure->seen.slowed, figure->seen.readings);
    if (gv_workload_of(measurement) != &gv_bandwidth || !whole || peak <= 0 || cache <= 0 ||
        gv_number(measurement, "bytes") < 8 * cache)
        return;
    gv_mark_judged(device, "hardware");
    if (figure->median < peak / 2)
        gv_convict(court->suspects, GV_F_SPEED_BELOW_PEAK, figure, (gv_usual){0},
                   "%.1f GB/s, %.0f%% of the peak of %.0f", figure->median, 100 * figure->median / peak,
                   peak);
}

/* A default size is dwarfed by start-up too, so the data must also be too few to fill a card. */
static void note_small_problem(const json_t *device, const json_t *measurement, const gv_figure *figure)
{
    const gv_workload *workload = gv_workload_of(measurement);
    const json_t *seconds = json_object_get(measurement, "seconds");
    double startup = gv_number(json_object_get(device, "startup_seconds"), figure->backend);
    double kernels = gv_number(seconds, "sample"),
           rest = startup + gv_number(seconds, "compile") + gv_number(seconds, "transfer");
    if (workload && workload->scientific && figure->small && kernels > 0 && rest > 10 * kernels)
        gv_add_evidence(gv_find_once(figure->findings, GV_F_SPEED_TOO_SMALL, figure->device, NULL),
                        "%s: %.2g s of kernels, against %.2g s of start-up, compiling and transfer",
                        gv_figure_title(figure).text, kernels, rest);
}

static void note_backend_gap(const json_t *device, const json_t *measurement, const gv_figure *figure)
{
    const gv_workload *workload = gv_workload_of(measurement);
    const json_t *other = gv_other_backend(device, measurement);
    gv_reading theirs;
    if (workload && !workload->borrowed && figure->bound != GV_BY_NEIGHBOURS &&
        gv_read_speed(other, &theirs) && figure->reading.speed < 0.75 * theirs.speed)
        gv_add_evidence(gv_find_once(figure->findings, GV_F_SPEED_BACKENDS, figure->device, NULL),
                        "%s: %.0f%% of its speed on %s", gv_figure_title(figure).text,
                        100 * figure->reading.speed / theirs.speed, gv_string(other, "backend"));
}

void gv_judge_speed(gv_court *court, json_t *devices)
{
    size_t d = 0, m = 0, count = 0;
    json_t *device = NULL, *measurement = NULL;
    gv_figure *figures = NULL;
    json_array_foreach(devices, d, device)
        json_array_foreach(json_object_get(device, "measurements"), m, measurement)
            *GV_PUSH(figures, count) = gv_summon(court, device, measurement);
    gv_figure **order = gv_zeroed(count, sizeof(gv_figure *));
    for (size_t i = 0; i < count; i++)
        order[i] = &figures[i];
    gv_judge_peers(order, count, court->suspects);
    free(order);

    const gv_figure *figure = figures;
    json_array_foreach(devices, d, device)
        for (m = 0; figure && (measurement = json_array_get(json_object_get(device, "measurements"), m));
             m++, figure++) {
            if (!figure->has_speed)
                continue;
            if (figure->has_peers)
                gv_mark_judged(device, "peers");
            judge_by_hardware(court, device, measurement, figure);
            note_small_problem(device, measurement, figure);
            note_backend_gap(device, measurement, figure);
        }
    free(figures);
}
