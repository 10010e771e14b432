#include "backends/cuda/nvrtc.h"
#include "backends/cuda/api.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    GV_NVRTC_FUNCTIONS(GV_API_POINTER)
} nvrtc_api;
#define GV_API nvrtc_api
static const gv_symbol symbols[] = {GV_NVRTC_FUNCTIONS(GV_API_SYMBOL)};
static nvrtc_api rtc;

/* Sets `path` to the highest version of a library in a folder. Stubs have no version, so never match. */
static bool newest_in(const char *folder, const char *prefix, char path[PATH_MAX])
{
    char best[NAME_MAX + 1] = "";
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (gv_starts_with(entry->d_name, prefix) && strverscmp(entry->d_name, best) > 0)
            GV_SET(best, "%s", entry->d_name);
    closedir(listing);
    gv_format(path, PATH_MAX, "%s/%s", folder, best);
    return *best;
}

static bool in_folder(const char *folder, char path[PATH_MAX])
{
    return newest_in(folder, "libnvrtc.so.", path);
}

static bool in_toolkit(const char *root, char path[PATH_MAX])
{
    static const char *const folders[] = {"lib64", "lib", "lib/x86_64-linux-gnu", "../cuda/lib64"};
    for (size_t i = 0; i < GV_COUNT(folders); i++) {
        char folder[PATH_MAX];
        GV_SET(folder, "%s/%s", root, folders[i]);
        if (in_folder(folder, path))
            return true;
    }
    return false;
}

static bool beside_nvcc(const char *folder, char path[PATH_MAX])
{
    char nvcc[PATH_MAX], root[PATH_MAX];
    GV_SET(nvcc, "%s/nvcc", folder);
    if (access(nvcc, X_OK) != 0 || !realpath(nvcc, root))
        return false;
    *strrchr(root, '/') = '\0';
    GV_APPEND(root, "/..");
    return in_toolkit(root, path);
}

/* Folder by folder, never version by version: the system's CUDA 13 must not shadow a module's CUDA 12. */
static bool find_nvrtc(char path[PATH_MAX])
{
    static const struct {
        const char *variable;
        bool (*search)(const char *folder, char path[PATH_MAX]);
    } places[] = {
        {"LD_LIBRARY_PATH", in_folder}, {"CUDA_HOME", in_toolkit},    {"CUDA_PATH", in_toolkit},
        {"CUDA_ROOT", in_toolkit},      {"CUDA_DIR", in_toolkit},     {"CUDATOOLKIT_HOME", in_toolkit},
        {"EBROOTCUDA", in_toolkit},     {"CONDA_PREFIX", in_toolkit}, {"PATH", beside_nvcc}};
    for (size_t i = 0; i < GV_COUNT(places); i++)
        for (const char *list = getenv(places[i].variable); list && *list;) {
            char folder[PATH_MAX];
            size_t length = strcspn(list, ":");
            GV_SET(folder, "%.*s", (int)length, list);
            if (length && places[i].search(folder, path))
                return true;
            list += length + (list[length] == ':');
        }
    if (in_toolkit("/usr/local/cuda", path))
        return true;
    static const char *const sonames[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"};
    for (size_t i = 0; i < GV_COUNT(sonames); i++)
        if (dlopen(sonames[i], RTLD_NOW)) {
            gv_format(path, PATH_MAX, "%s", sonames[i]);
            return true;
        }
    return false;
}

/* NVRTC opens its builtins by bare name, which fails off the loader's path unless they are loaded. */
static void load_builtins(const char *nvrtc)
{
    const char *slash = strrchr(nvrtc, '/');
    char folder[PATH_MAX], path[PATH_MAX];
    GV_SET(folder, "%.*s", slash ? (int)(slash - nvrtc) : 0, nvrtc);
    if (newest_in(folder, "libnvrtc-builtins.so.", path))
        dlopen(path, RTLD_NOW);
}

static bool check(unsigned code, const char *call, gv_error *error)
{
    return !code || gv_fail(error, code == GV_NVRTC_ERROR_OUT_OF_MEMORY ? GV_E_NO_MEMORY : GV_E_COMPILE, call,
                            (int)code, "%s returned %u (%s)", call, code, rtc.nvrtcGetErrorString(code));
}
#define RTC(call, ...) check(rtc.call(__VA_ARGS__), #call, error)

const void *gv_nvrtc_load(gv_toolkit *toolkit)
{
    gv_error *error = &toolkit->error;
    char path[PATH_MAX];
    if (!find_nvrtc(path)) {
        gv_fail(error, GV_E_NO_COMPILER, "dlopen", 0,
                "no libnvrtc in LD_LIBRARY_PATH, under CUDA_HOME, beside nvcc or in the system's folders");
        return NULL;
    }
    load_builtins(path);
    int major = 0, minor = 0, count = 0;
    if (!gv_library_load(path, symbols, GV_COUNT(symbols), &rtc, GV_E_NO_COMPILER, GV_E_OLD_COMPILER,
                         error) ||
        !RTC(nvrtcVersion, &major, &minor) || !RTC(nvrtcGetNumSupportedArchs, &count))
        return NULL;
    toolkit->version = 1000 * major + 10 * minor;
    if (count < 1 || count > GV_MAX_TARGETS)
        gv_fail(error, GV_E_COMPILE, "nvrtcGetNumSupportedArchs", 0, "NVRTC lists %d targets", count);
    else if (RTC(nvrtcGetSupportedArchs, toolkit->targets))
        toolkit->target_count = (size_t)count;
    return (const void *)rtc.nvrtcVersion;
}

bool gv_nvrtc_choose_target(const gv_toolkit *toolkit, int arch, gv_target *target, gv_error *error)
{
    const gv_error *broken = &toolkit->error;
    if (broken->kind)
        return gv_fail(error, broken->kind, broken->call, broken->code, "%s", broken->text);
    int major = toolkit->version / 1000, minor = toolkit->version % 1000 / 10, best = 0;
    for (size_t i = 0; i < toolkit->target_count; i++)
        if (toolkit->targets[i] <= arch && toolkit->targets[i] > best)
            best = toolkit->targets[i];
    /* First, because no driver upgrade would help such a card. */
    if (!best)
        return gv_fail(error, GV_E_NO_TARGET, "nvrtcGetSupportedArchs", 0,
                       "the card has compute capability %d.%d; NVRTC %d.%d starts at %d.%d", arch / 10,
                       arch % 10, major, minor, toolkit->targets[0] / 10, toolkit->targets[0] % 10);
    if (major > toolkit->driver_version / 1000)
        return gv_fail(error, GV_E_NEW_COMPILER, "nvrtcVersion", 0,
                       "NVRTC is %d.%d; the driver supports CUDA %d.%d", major, minor,
                       toolkit->driver_version / 1000, toolkit->driver_version % 1000 / 10);
    *target = (gv_target){.arch = best, .ptx = best != arch};
    return true;
}

static void fail_with_log(gv_rtc_program program, unsigned code, gv_error *error)
{
    size_t size = 0;
    check(code, "nvrtcCompileProgram", error);
    char *log = RTC(nvrtcGetProgramLogSize, program, &size) ? gv_calloc(size + 1, 1, error) : NULL;
    if (log && RTC(nvrtcGetProgramLog, program, log))
        GV_APPEND(error->text, ": %s", log);
    free(log);
}

char *gv_nvrtc_compile(const gv_toolkit *toolkit, const char *source, gv_target target, size_t *size,
                       gv_error *error)
{
    char architecture[48];
    GV_SET(architecture, "--gpu-architecture=%s_%d", target.ptx ? "compute" : "sm", target.arch);
    const char *options[] = {architecture, "--fmad=false", "--disable-warnings", "--no-cache"};
    int option_count = toolkit->version >= 12090 ? 4 : 3;

    gv_rtc_program program = NULL;
    if (!RTC(nvrtcCreateProgram, &program, source, "gpuvet.cu", 0, NULL, NULL))
        return NULL;
    char *image = NULL;
    unsigned code = rtc.nvrtcCompileProgram(program, option_count, options);
    if (code)
        fail_with_log(program, code, error);
    else if (target.ptx ? RTC(nvrtcGetPTXSize, program, size) : RTC(nvrtcGetCUBINSize, program, size))
        image = gv_calloc(*size + 1, 1, error);
    bool whole =
        image && (target.ptx ? RTC(nvrtcGetPTX, program, image) : RTC(nvrtcGetCUBIN, program, image));
    if (RTC(nvrtcDestroyProgram, &program) && whole)
        return image;
    free(image);
    return NULL;
}
