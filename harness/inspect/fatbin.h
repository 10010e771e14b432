/* The GPU code in a fatbin, from its headers alone: they are never compressed. */
#ifndef GV_FATBIN_H
#define GV_FATBIN_H

#include "backends/base.h"

typedef struct {
    size_t container; /* one for each compiled source file; the driver picks one entry from each */
    bool ptx;
    bool relocatable; /* kept for the driver to link again, should the linked code not suit the card */
    bool empty;       /* has no kernel, like the stub that nvcc adds when it links */
    char suffix;      /* 'a' for that capability only, 'f' for its family, or 0 */
    int arch;         /* 70 for 7.0 */
    int isa;          /* PTX version, 88 for 8.8 */
} gv_code_entry;

typedef struct {
    size_t count, capacity, containers;
    gv_code_entry *entries; /* a container's stand together; the owner frees them */
} gv_gpu_code;

bool gv_is_fatbin(const unsigned char *data, size_t size);
bool gv_parse_fatbin(gv_gpu_code *code, const unsigned char *data, size_t size, bool relocatable,
                     gv_error *error);
/* Adds an entry to the last container. */
bool gv_add_code(gv_gpu_code *code, gv_code_entry entry, gv_error *error);

#endif
