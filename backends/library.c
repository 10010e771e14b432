#include "backends/library.h"

#include <dlfcn.h>
#include <string.h>

bool gv_library_load(const char *file, const gv_symbol *symbols, size_t count, void *table,
                     gv_error_kind absent, gv_error_kind outdated, gv_error *error)
{
    void *library = dlopen(file, RTLD_NOW);
    if (!library)
        return gv_fail(error, absent, "dlopen", 0, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && symbols[i].required)
            return gv_fail(error, outdated, "dlsym", 0, "%s is too old: it lacks %s", file, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return true;
}
