/* Folders and small text files. */
#ifndef GV_FILES_H
#define GV_FILES_H

#include "backends/base.h"

/* Creates a folder with its parents if need be, and proves that a file can be made in it. */
bool gv_prepare_folder(const char *path, gv_error *error);

/* A text file of at most `limit` bytes, for the caller to free. Else NULL. */
char *gv_read_text(const char *path, size_t limit, gv_error *error);

/* The text after its byte-order mark, if it has one. */
const char *gv_skip_mark(const char *text);

#endif
