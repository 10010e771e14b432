/* Result files. */
#ifndef GV_STORE_H
#define GV_STORE_H

#include "harness/support/text.h"

#include <limits.h>

enum {
    GV_FORMAT = 1
};

/* Saves under a name that no other run has, whole or not at all, and returns that name in `path`. */
bool gv_save_result(const json_t *result, const char *folder, char path[PATH_MAX], gv_error *error);

/* A JSON file of this format, or NULL with an error that names it. */
json_t *gv_load_document(const char *path, gv_error *error);

/*
 * Shows `visit` a result file, or each one in a folder, oldest first. One that cannot be read is an error,
 * unless it is in a folder and there is a `damaged` to be told.
 */
typedef void gv_result_visitor(void *user, const json_t *result);
bool gv_each_result(const char *path, gv_result_visitor *visit,
                    void (*damaged)(void *user, const gv_error *error), void *user, gv_error *error);

/* Writes a document as result files and --json have it. */
bool gv_write_json(const json_t *document, FILE *to);

#endif
