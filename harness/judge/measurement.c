#include "harness/judge/measurement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

gv_name gv_card_key(const char *id, const char *node)
{
    /* Only a UUID is unique beyond its node. */
    gv_name key;
    GV_SET(key.text, "%s|%s", id, gv_starts_with(id, "GPU-") || gv_starts_with(id, "MIG-") ? "" : node);
    return key;
}

gv_name gv_model_key(const json_t *device)
{
    /* In whole GiB, because a driver upgrade moves the memory's size by a few MiB. */
    gv_name key;
    GV_SET(key.text, "%s|%.0f|%.0f|%s", gv_string(device, "name"), gv_number(device, "units"),
           round(gv_number(device, "memory") * 0x1p-30), gv_string(device, "ecc"));
    return key;
}

gv_name gv_work_name(const json_t *measurement)
{
    gv_name name;
    const char *variant = gv_string(json_object_get(measurement, "params"), "variant");
    GV_SET(name.text, "%s%s%s", gv_string(measurement, "workload"), *variant ? " " : "", variant);
    return name;
}

gv_name gv_work_title(const json_t *measurement)
{
    gv_name title = gv_work_name(measurement);
    GV_APPEND(title.text, " on %s", gv_string(measurement, "backend"));
    return title;
}

gv_name gv_work_params(const json_t *measurement)
{
    json_t *params = json_object_get(measurement, "params"), *value = NULL;
    const char *keys[4 * GV_MAX_PARAMS], *key = NULL;
    size_t count = 0;
    json_object_foreach(params, key, value)
        if (count < GV_COUNT(keys) && strcmp(key, "variant") != 0)
            keys[count++] = key;
    qsort(keys, count, sizeof *keys, gv_order_texts);
    gv_name words = {""};
    for (size_t i = 0; i < count; i++) {
        value = json_object_get(params, keys[i]);
        if (json_is_integer(value))
            GV_APPEND(words.text, "%s=%" JSON_INTEGER_FORMAT " ", keys[i], json_integer_value(value));
        else if (json_is_real(value))
            GV_APPEND(words.text, "%s=%.9g ", keys[i], json_real_value(value));
        else
            GV_APPEND(words.text, "%s=%s ", keys[i], gv_string(params, keys[i]));
    }
    GV_APPEND(words.text, "revision=%u", gv_count(measurement, "revision"));
    return words;
}

gv_name gv_work_key(const json_t *measurement)
{
    gv_name key = gv_work_title(measurement);
    GV_APPEND(key.text, " %s", gv_work_params(measurement).text);
    return key;
}

const gv_workload *gv_workload_of(const json_t *measurement)
{
    for (size_t i = 0; i < GV_WORKLOAD_COUNT; i++)
        if (gv_is(measurement, "workload", gv_workloads[i]->name))
            return gv_workloads[i];
    return NULL;
}

gv_bound gv_bound_of(const json_t *device, const json_t *measurement)
{
    const gv_workload *workload = gv_workload_of(measurement);
    gv_bound bound = workload ? workload->bound : GV_BY_COMPUTE;
    double ratio = gv_number(device, "fp64_ratio");
    /* So short a sample on a CPU times the waking of threads, which differs severalfold between processes. */
    double sample = gv_number(json_object_get(measurement, "seconds"), "sample");
    bool fleeting = gv_is(device, "kind", "cpu") && sample > 0 && sample < 0.005;
    /* Ranks wait for each other, and gpuvet-mpi measures nothing a second time. */
    bool ranked = gv_starts_with(gv_string(json_object_get(measurement, "params"), "variant"), "mpi");
    if ((fleeting || ranked || json_is_true(json_object_get(device, "shared"))) && bound != GV_NOT_A_SPEED)
        return GV_BY_NEIGHBOURS;
    return bound != GV_BY_FP64 ? bound : ratio > 0 && ratio <= 4 ? GV_BY_MEMORY : GV_BY_COMPUTE;
}

gv_allowance gv_allowance_for(gv_bound bound, bool cpu)
{
    gv_allowance allowance = bound == GV_BY_MEMORY    ? (gv_allowance){0.10, 0.01}
                             : bound == GV_BY_COMPUTE ? (gv_allowance){0.20, 0.02}
                                                      : (gv_allowance){0.20, 0.05};
    /* A CPU shares its cores, caches and memory with the whole machine. */
    if (cpu)
        allowance.wander = 0.18;
    return allowance;
}

gv_allowance gv_allowance_of(const json_t *device, const json_t *measurement)
{
    return gv_allowance_for(gv_bound_of(device, measurement), gv_is(device, "kind", "cpu"));
}

bool gv_read_speed(const json_t *measurement, gv_reading *reading)
{
    const json_t *samples = json_object_get(measurement, "samples");
    const gv_workload *workload = gv_workload_of(measurement);
    double values[GV_MAX_VALUES], median = gv_number(measurement, "median");
    size_t count = gv_min(json_array_size(samples), GV_MAX_VALUES);
    for (size_t i = 0; i < count; i++)
        values[i] = json_number_value(json_array_get(samples, i));
    double noise = count ? gv_reading_of(values, count).noise : 0;
    *reading =
        (gv_reading){workload && workload->is_latency ? 1 / median : median, isfinite(noise) ? noise : 0};
    return gv_is(measurement, "check", "passed") && median > 0 && isfinite(reading->speed);
}

json_t *gv_find_work(const json_t *device, const gv_name *key)
{
    size_t i = 0;
    json_t *measurement = NULL;
    json_array_foreach(json_object_get(device, "measurements"), i, measurement)
        if (gv_starts_with(key->text, gv_string(measurement, "workload")) &&
            strcmp(gv_work_key(measurement).text, key->text) == 0)
            return measurement;
    return NULL;
}

const json_t *gv_other_backend(const json_t *device, const json_t *measurement)
{
    size_t i = 0;
    const json_t *other = NULL;
    json_array_foreach(json_object_get(device, "measurements"), i, other)
        if (gv_is(other, "workload", gv_string(measurement, "workload")) &&
            !gv_is(other, "backend", gv_string(measurement, "backend")) &&
            json_equal(json_object_get(other, "params"), json_object_get(measurement, "params")))
            return other;
    return NULL;
}
