/* Finding a library of the toolkit that the user has loaded. */
#ifndef GV_TOOLKIT_H
#define GV_TOOLKIT_H

#include "backends/base.h"

#include <limits.h>

/* Sets `path` to what dlopen should be given for the library whose files start with `prefix`. */
bool gv_find_toolkit_library(const char *prefix, char path[PATH_MAX]);

/* The highest version of a library in one folder. Stubs have no version, so never match. */
bool gv_newest_in(const char *folder, const char *prefix, char path[PATH_MAX]);

#endif
