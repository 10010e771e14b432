#include "harness/inspect/fatbin.h"
#include "harness/support/text.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC 0xBA55ED50U
enum {
    CONTAINER_HEADER = 16,
    SHORTEST_ENTRY = 48,
    PTX = 1,
    CUBIN = 2,
    SMALLEST_WITH_KERNEL = 2048
};
enum {
    LZ4 = 0x2000,
    ZSTD = 0x8000,
    EXACT_TARGET = 0x100000,
    FAMILY_TARGET = 0x200000
};

static uint64_t number_at(const unsigned char *data, size_t offset, size_t bytes)
{
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | data[offset + bytes];
    return value;
}

bool gv_is_fatbin(const unsigned char *data, size_t size)
{
    return size >= 4 && number_at(data, 0, 4) == MAGIC;
}

bool gv_add_code(gv_gpu_code *code, gv_code_entry entry, gv_error *error)
{
    if (code->count == code->capacity) {
        gv_code_entry *more = realloc(code->entries, (2 * code->capacity + 16) * sizeof entry);
        if (!more)
            return gv_fail(error, GV_E_NO_MEMORY, "realloc", 0, "out of memory");
        code->entries = more;
        code->capacity = 2 * code->capacity + 16;
    }
    entry.container = code->containers;
    code->entries[code->count++] = entry;
    return true;
}

/* Only a small cubin is opened to see: reading the large ones would make a big library slow. */
static bool has_no_kernel(const unsigned char *entry, size_t header, size_t payload)
{
    if (number_at(entry, 40, 8) & (LZ4 | ZSTD))
        return header >= 64 && number_at(entry, 56, 8) < SMALLEST_WITH_KERNEL;
    return payload < (size_t)4 * SMALLEST_WITH_KERNEL &&
           !memmem(entry + header, payload, ".text.", strlen(".text."));
}

static bool parse_entries(gv_gpu_code *code, const unsigned char *at, size_t left, bool relocatable,
                          gv_error *error)
{
    while (left) {
        uint64_t header = left >= SHORTEST_ENTRY ? number_at(at, 4, 4) : 0,
                 payload = header ? number_at(at, 8, 8) : 0;
        if (header < SHORTEST_ENTRY || header > left || payload > left - header)
            return gv_refuse(error, "its GPU code is corrupt: an entry runs past the end of its container");
        uint64_t kind = number_at(at, 0, 2), arch = number_at(at, 28, 4), flags = number_at(at, 40, 8);
        gv_code_entry entry = {.ptx = kind == PTX, .relocatable = relocatable, .arch = (int)(arch % 10000)};
        entry.suffix = (char)(flags & EXACT_TARGET ? 'a' : flags & FAMILY_TARGET ? 'f' : 0);
        entry.isa = entry.ptx ? (int)(10 * number_at(at, 26, 2) + number_at(at, 24, 2)) : 0;
        entry.empty = kind == CUBIN && has_no_kernel(at, header, payload);
        if ((kind == PTX || kind == CUBIN) && (arch < 10 || arch > 999))
            return gv_refuse(error, "its GPU code is corrupt: an entry is for no known kind of card");
        if ((kind == PTX || kind == CUBIN) && !gv_add_code(code, entry, error))
            return false;
        at += header + payload;
        left -= header + payload;
    }
    return true;
}

bool gv_parse_fatbin(gv_gpu_code *code, const unsigned char *data, size_t size, bool relocatable,
                     gv_error *error)
{
    for (size_t at = 0; at < size;) {
        if (!data[at]) { /* padding between containers */
            at++;
            continue;
        }
        if (!gv_is_fatbin(data + at, size - at))
            return gv_refuse(error, "its GPU code is corrupt: no container starts at byte %zu of it", at);
        size_t left = size - at;
        uint64_t header = left >= CONTAINER_HEADER ? number_at(data, at + 6, 2) : 0;
        uint64_t body = header ? number_at(data, at + 8, 8) : 0;
        if (header < CONTAINER_HEADER || header > left || body > left - header)
            return gv_refuse(error, "its GPU code is truncated or corrupt: a container runs past the end");
        code->containers++;
        if (!parse_entries(code, data + at + header, body, relocatable, error))
            return false;
        at += header + body;
    }
    return true;
}
