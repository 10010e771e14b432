#include "backends/cuda/toolkit.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

typedef bool finder(const char *folder, const char *prefix, char path[PATH_MAX]);

/* Takes the next of a list's items, which may be empty. */
static bool next_in(const char **list, const char *separator, char item[PATH_MAX])
{
    if (!*list || !**list)
        return false;
    size_t length = strcspn(*list, separator);
    gv_format(item, PATH_MAX, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] != '\0');
    return true;
}

static bool in_variables(const char *names, finder *search, const char *prefix, char path[PATH_MAX])
{
    char name[PATH_MAX], folder[PATH_MAX];
    while (next_in(&names, " ", name))
        for (const char *list = getenv(name); next_in(&list, ":", folder);)
            if (*folder && search(folder, prefix, path))
                return true;
    return false;
}

/* Folder by folder, never version by version: the system's CUDA 13 must not shadow a module's CUDA 12. */
static bool in_environment(const char *prefix, char path[PATH_MAX])
{
    return in_variables("LD_LIBRARY_PATH", gv_newest_in, prefix, path) ||
           in_variables(GV_TOOLKIT_HOMES, in_toolkit, prefix, path) ||
           in_variables("PATH", beside_nvcc, prefix, path);
}

bool gv_toolkit_comes_from(const char *folders)
{
    static finder *const searches[] = {gv_newest_in, in_toolkit, beside_nvcc};
    char folder[PATH_MAX], path[PATH_MAX];
    struct stat used, offered;
    if (!in_environment(GV_NVRTC_PREFIX, path) || stat(path, &used) != 0)
        return false;
    while (next_in(&folders, ":", folder))
        for (size_t i = 0; i < GV_COUNT(searches) && *folder; i++)
            if (searches[i](folder, GV_NVRTC_PREFIX, path) && stat(path, &offered) == 0 &&
                offered.st_dev == used.st_dev && offered.st_ino == used.st_ino)
                return true;
    return false;
}

bool gv_find_toolkit_library(const char *prefix, char path[PATH_MAX])
{
    if (in_environment(prefix, path) || in_toolkit("/usr/local/cuda", prefix, path))
        return true;
    static const char *const versions[] = {"13", "12", "11.2", "11"};
    for (size_t i = 0; i < GV_COUNT(versions); i++) {
        gv_format(path, PATH_MAX, "%s%s", prefix, versions[i]);
        if (dlopen(path, RTLD_NOW))
            return true;
    }
    return false;
}
