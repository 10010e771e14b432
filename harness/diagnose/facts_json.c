/* Facts as JSON and back, from one table for each struct. Members that are zero are left out. */
#include "harness/diagnose/facts.h"

#include <limits.h>
#include <string.h>

typedef enum {
    END,
    TEXT,
    FLAG,
    INT,
    U64,
    ERROR_KIND,
    STRUCT,
    LIST
} field_type;

typedef struct field {
    const char *name;
    field_type type;
    size_t offset, size;
    const struct field *inner; /* a struct's members, or a list's element */
    size_t count_offset;       /* of a list's size_t length */
} field;

#define FIELD(owner, member, ...)                                                                            \
    {                                                                                                        \
#member, __VA_ARGS__, .offset = offsetof(owner, member), .size = sizeof(((owner *)0)->member)        \
    }
#define LIST_OF(owner, member, count, element)                                                               \
    FIELD(owner, member, LIST, .inner = &(element), .count_offset = offsetof(owner, count))

static const char *const error_kinds[GV_ERROR_KINDS] = {
    "none",        "absent",  "no_device", "driver",    "no_compiler", "old_compiler", "new_compiler",
    "no_target",   "compile", "busy",      "no_memory", "refused",     "device",       "blas",
    "unsupported", "host",    "crashed",   "killed",    "hung",        "overtime",     "interrupted"};

/* clang-format off */
static const field error_fields[] = {
    FIELD(gv_error, kind, ERROR_KIND), FIELD(gv_error, call, TEXT), FIELD(gv_error, code, INT),
    FIELD(gv_error, text, TEXT), {0}};
static const field device_fields[] = {
    FIELD(gv_device_info, id, TEXT), FIELD(gv_device_info, name, TEXT), FIELD(gv_device_info, pci, TEXT),
    FIELD(gv_device_info, runtime, TEXT), FIELD(gv_device_info, ecc, TEXT),
    FIELD(gv_device_info, compute_mode, TEXT), FIELD(gv_device_info, problem, TEXT),
    FIELD(gv_device_info, cpu, FLAG), FIELD(gv_device_info, nvidia, FLAG),
    FIELD(gv_device_info, integrated, FLAG), FIELD(gv_device_info, fp64, FLAG),
    FIELD(gv_device_info, sliced, FLAG), FIELD(gv_device_info, arch, INT), FIELD(gv_device_info, units, INT),
    FIELD(gv_device_info, memory, U64), FIELD(gv_device_info, max_buffer, U64),
    FIELD(gv_device_info, cache, U64), FIELD(gv_device_info, memory_khz, INT),
    FIELD(gv_device_info, bus_bits, INT), FIELD(gv_device_info, power_limit_mw, INT),
    FIELD(gv_device_info, fp64_ratio, INT),
    FIELD(gv_device_info, processes, INT), FIELD(gv_device_info, ecc_errors, INT),
    FIELD(gv_device_info, lost, FLAG), FIELD(gv_device_info, reset_pending, FLAG),
    FIELD(gv_device_info, remap_failed, FLAG), {0}};
static const field library_fields[] = {
    FIELD(gv_library_info, name, TEXT), FIELD(gv_library_info, path, TEXT),
    FIELD(gv_library_info, version, TEXT), {0}};
static const field trial_fields[] = {
    FIELD(gv_trial, id, TEXT), FIELD(gv_trial, error, STRUCT, .inner = error_fields),
    FIELD(gv_trial, jit, STRUCT, .inner = error_fields), {0}};

static const field a_number = {"number", INT, .size = sizeof(int)};
static const field a_device = {"device", STRUCT, .size = sizeof(gv_device_info), .inner = device_fields};
static const field a_library = {"library", STRUCT, .size = sizeof(gv_library_info), .inner = library_fields};
static const field a_trial = {"trial", STRUCT, .size = sizeof(gv_trial), .inner = trial_fields};

static const field toolkit_fields[] = {
    FIELD(gv_toolkit, version, INT), FIELD(gv_toolkit, driver_version, INT),
    LIST_OF(gv_toolkit, targets, target_count, a_number),
    FIELD(gv_toolkit, error, STRUCT, .inner = error_fields), {0}};
static const field survey_fields[] = {
    LIST_OF(gv_survey, devices, device_count, a_device),
    LIST_OF(gv_survey, libraries, library_count, a_library),
    FIELD(gv_survey, toolkit, STRUCT, .inner = toolkit_fields),
    FIELD(gv_survey, error, STRUCT, .inner = error_fields), {0}};
static const field system_fields[] = {
    FIELD(gv_system, pci_cards, INT), FIELD(gv_system, pci_lost, TEXT), FIELD(gv_system, device_files, INT),
    FIELD(gv_system, denied_files, INT), FIELD(gv_system, kernel_module, TEXT), FIELD(gv_system, uvm, FLAG),
    FIELD(gv_system, container, FLAG), FIELD(gv_system, adopted, FLAG), FIELD(gv_system, scheduler, TEXT),
    FIELD(gv_system, nvcc, TEXT), FIELD(gv_system, nvcc_version, INT), FIELD(gv_system, icd_problem, TEXT),
    FIELD(gv_system, gpufile_lines, INT), FIELD(gv_system, gpufile_cards, TEXT),
    FIELD(gv_system, foreign_toolkit, FLAG), FIELD(gv_system, error, STRUCT, .inner = error_fields), {0}};
static const field facts_fields[] = {
    FIELD(gv_facts, host, TEXT), FIELD(gv_facts, system, STRUCT, .inner = system_fields),
    FIELD(gv_facts, nvml, STRUCT, .inner = survey_fields),
    LIST_OF(gv_facts, trials, trial_count, a_trial), {0}};
/* clang-format on */

static const field the_facts = {"facts", STRUCT, .inner = facts_fields};
static const field a_survey = {"survey", STRUCT, .inner = survey_fields};

/* NULL for a value that is zero. The recursion is as deep as the tables above. */
static json_t *encode(const field *what, const char *owner) /* NOLINT(misc-no-recursion) */
{
    const void *at = owner + what->offset;
    json_t *value = NULL;
    switch (what->type) {
    case TEXT:
        return *(const char *)at ? gv_json_text(at) : NULL;
    case FLAG:
        return *(const bool *)at ? json_true() : NULL;
    case INT:
        return *(const int *)at ? json_integer(*(const int *)at) : NULL;
    case U64:
        return *(const uint64_t *)at ? json_integer((json_int_t) * (const uint64_t *)at) : NULL;
    case ERROR_KIND:
        return *(const gv_error_kind *)at ? json_string(error_kinds[*(const gv_error_kind *)at]) : NULL;
    case STRUCT:
        value = json_object();
        for (const field *member = what->inner; member->type; member++)
            json_object_set_new(value, member->name, encode(member, at));
        break;
    default:
        value = json_array();
        for (size_t i = 0; i < *(const size_t *)(owner + what->count_offset); i++)
            json_array_append_new(value, encode(what->inner, (const char *)at + i * what->inner->size));
    }
    if (json_object_size(value) || json_array_size(value))
        return value;
    json_decref(value);
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool decode(const field *what, char *owner, const json_t *value, gv_error *error)
{
    void *at = owner + what->offset;
    json_int_t number = json_integer_value(value);
    if (!value)
        return true;
    if (what->type == TEXT && json_is_string(value)) {
        gv_format(at, what->size, "%s", json_string_value(value));
    } else if (what->type == FLAG && json_is_boolean(value)) {
        *(bool *)at = json_is_true(value);
    } else if (what->type == INT && json_is_integer(value) && number >= INT_MIN && number <= INT_MAX) {
        *(int *)at = (int)number;
    } else if (what->type == U64 && json_is_integer(value) && number >= 0) {
        *(uint64_t *)at = (uint64_t)number;
    } else if (what->type == ERROR_KIND && json_is_string(value)) {
        int kind = gv_choose("kind of error", json_string_value(value), error_kinds, GV_ERROR_KINDS, error);
        *(gv_error_kind *)at = kind < 0 ? GV_FINE : (gv_error_kind)kind;
    } else if (what->type == STRUCT && json_is_object(value)) {
        for (const field *member = what->inner; member->type; member++)
            decode(member, at, json_object_get(value, member->name), error);
    } else if (what->type == LIST && json_is_array(value) &&
               json_array_size(value) <= what->size / what->inner->size) {
        *(size_t *)(owner + what->count_offset) = json_array_size(value);
        for (size_t i = 0; i < json_array_size(value); i++)
            decode(what->inner, (char *)at + i * what->inner->size, json_array_get(value, i), error);
    } else {
        gv_refuse(error, "'%s' has the wrong type or size", what->name);
    }
    return !error->kind;
}

json_t *gv_device_to_json(const gv_device_info *info)
{
    return encode(&a_device, (const char *)info);
}

json_t *gv_library_to_json(const gv_library_info *library)
{
    return encode(&a_library, (const char *)library);
}

json_t *gv_facts_to_json(const gv_facts *facts)
{
    json_t *object = encode(&the_facts, (const char *)facts);
    json_object_set(object, "environment", facts->environment);
    for (size_t i = 0; i < GV_BACKEND_COUNT; i++)
        json_object_set_new(object, gv_backends[i]->name,
                            encode(&a_survey, (const char *)&facts->backends[i]));
    return object;
}

bool gv_facts_from_json(gv_facts *facts, json_t *object, gv_error *error)
{
    if (json_object_update(facts->environment, json_object_get(object, "environment")) != 0)
        return gv_refuse(error, "it has no facts");
    for (size_t i = 0; i < GV_BACKEND_COUNT; i++)
        decode(&a_survey, (char *)&facts->backends[i], json_object_get(object, gv_backends[i]->name), error);
    return decode(&the_facts, (char *)facts, object, error);
}
