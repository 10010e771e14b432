/* Arrays saved as NumPy files in the job's dump folder. Without a folder these calls do nothing. */
#ifndef GV_DUMP_H
#define GV_DUMP_H

#include "kernels/workload.h"

typedef struct {
    gv_job *job;
    const char *name;
    int file; /* -1 when there is nothing to write to */
    size_t width;
} gv_dump;

/* `type` is a NumPy code such as "f4"; `shape` ends with a 0. */
gv_dump gv_dump_open(gv_job *job, const char *name, const char *type, const size_t *shape);
/* Stores elements from a flat index on, in any order. */
void gv_dump_write(gv_dump *dump, size_t index, size_t count, const void *data);
/* The file takes its name only now, and only if the job has no error. */
void gv_dump_close(gv_dump *dump);

void gv_dump_array(gv_job *job, const char *name, const char *type, const size_t *shape, const void *data);

#endif
