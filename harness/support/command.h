/* Other programs. They are started without a shell, so their arguments stay data. */
#ifndef GV_COMMAND_H
#define GV_COMMAND_H

#include "backends/base.h"

#include <limits.h>

/* Finds a program as a shell would. */
bool gv_which(const char *name, char path[PATH_MAX]);

/* What a program prints, for the caller to free. NULL if it fails, or takes more than `seconds`. */
char *gv_capture(const char *const *argv, double seconds, gv_error *error);

#endif
