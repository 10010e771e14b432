/* The list of backends, and the descriptions that they fill in alike. */
#include "backends/backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const gv_backend *const gv_backends[GV_BACKEND_COUNT] = {&gv_cuda_backend, &gv_opencl_backend};

gv_device_info *gv_survey_add_device(gv_survey *survey)
{
    survey->device_count = gv_min(survey->device_count + 1, GV_MAX_DEVICES);
    return memset(&survey->devices[survey->device_count - 1], 0, sizeof(gv_device_info));
}

gv_library_info *gv_survey_add_library(gv_survey *survey, const char *name, const void *symbol)
{
    survey->library_count = gv_min(survey->library_count + 1, GV_MAX_LIBRARIES);
    gv_library_info *library = &survey->libraries[survey->library_count - 1];
    gv_describe_library(library, name, symbol);
    return library;
}

void gv_describe_library(gv_library_info *library, const char *name, const void *symbol)
{
    GV_SET(library->name, "%s", name);
    Dl_info mapped;
    if (symbol && dladdr(symbol, &mapped)) {
        char *path = realpath(mapped.dli_fname, NULL);
        GV_SET(library->path, "%s", path ? path : mapped.dli_fname);
        free(path);
    }
}

void gv_set_uuid(gv_device_info *info, const char *prefix, const unsigned char uuid[16])
{
    GV_SET(info->id, "%s", prefix);
    for (int i = 0; i < 16; i++)
        GV_APPEND(info->id, "%s%02x", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
}

void gv_set_pci(gv_device_info *info, unsigned domain, unsigned bus, unsigned slot)
{
    GV_SET(info->pci, "%04x:%02x:%02x.0", domain, bus, slot);
}

void gv_set_compute_mode(gv_device_info *info, unsigned mode)
{
    GV_SET(info->compute_mode, "%s", mode == 0 ? "default" : mode == 2 ? "prohibited" : "exclusive");
}

void gv_isolate_nvidia(const char *ids)
{
    if (gv_starts_with(ids, "GPU-") || gv_starts_with(ids, "MIG-"))
        setenv("CUDA_VISIBLE_DEVICES", ids, 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
}
