#include "backends/cuda/toolkit.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool gv_newest_in(const char *folder, const char *prefix, char path[PATH_MAX])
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

static bool in_toolkit(const char *root, const char *prefix, char path[PATH_MAX])
{
    static const char *const folders[] = {"lib64", "lib", "lib/x86_64-linux-gnu", "../cuda/lib64"};
    for (size_t i = 0; i < GV_COUNT(folders); i++) {
        char folder[PATH_MAX];
        GV_SET(folder, "%s/%s", root, folders[i]);
        if (gv_newest_in(folder, prefix, path))
            return true;
    }
    return false;
}

static bool beside_nvcc(const char *folder, const char *prefix, char path[PATH_MAX])
{
    char nvcc[PATH_MAX], root[PATH_MAX];
    GV_SET(nvcc, "%s/nvcc", folder);
    if (access(nvcc, X_OK) != 0 || !realpath(nvcc, root))
        return false;
    *strrchr(root, '/') = '\0';
    GV_APPEND(root, "/..");
    return in_toolkit(root, prefix, path);
}

/* Folder by folder, never version by version: the system's CUDA 13 must not shadow a module's CUDA 12. */
bool gv_find_toolkit_library(const char *prefix, char path[PATH_MAX])
{
    static const struct {
        const char *variable;
        bool (*search)(const char *folder, const char *prefix, char path[PATH_MAX]);
    } places[] = {
        {"LD_LIBRARY_PATH", gv_newest_in}, {"CUDA_HOME", in_toolkit},    {"CUDA_PATH", in_toolkit},
        {"CUDA_ROOT", in_toolkit},         {"CUDA_DIR", in_toolkit},     {"CUDATOOLKIT_HOME", in_toolkit},
        {"EBROOTCUDA", in_toolkit},        {"CONDA_PREFIX", in_toolkit}, {"PATH", beside_nvcc}};
    for (size_t i = 0; i < GV_COUNT(places); i++)
        for (const char *list = getenv(places[i].variable); list && *list;) {
            char folder[PATH_MAX];
            size_t length = strcspn(list, ":");
            GV_SET(folder, "%.*s", (int)length, list);
            if (length && places[i].search(folder, prefix, path))
                return true;
            list += length + (list[length] == ':');
        }
    if (in_toolkit("/usr/local/cuda", prefix, path))
        return true;
    static const char *const versions[] = {"13", "12", "11.2", "11"};
    for (size_t i = 0; i < GV_COUNT(versions); i++) {
        gv_format(path, PATH_MAX, "%s%s", prefix, versions[i]);
        if (dlopen(path, RTLD_NOW))
            return true;
    }
    return false;
}
