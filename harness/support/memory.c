#include "harness/support/memory.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *required(void *memory)
{
    if (!memory) {
        fputs("gpuvet: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *gv_zeroed(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *gv_shared(size_t bytes)
{
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return required(memory == MAP_FAILED ? NULL : memory);
}

void *gv_lengthen(void *items, size_t count, size_t size)
{
    if (!(count & (count - 1)))
        items = required(reallocarray(items, count ? 2 * count : 1, size));
    memset((char *)items + count * size, 0, size);
    return items;
}

const char *gv_intern(const char *text)
{
    static json_t *table;
    table = table ? table : json_object();
    void *entry = json_object_iter_at(table, text);
    if (!entry) {
        json_object_set_new_nocheck(table, text, json_null());
        entry = required(json_object_iter_at(table, text));
    }
    return json_object_iter_key(entry);
}
