#include "harness/results/store.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

bool gv_write_json(const json_t *document, FILE *to)
{
    return json_dumpf(document, to, JSON_INDENT(1) | JSON_REAL_PRECISION(9)) == 0 && fputc('\n', to) != EOF &&
           fflush(to) == 0;
}

static void keep_plain(char *name, size_t size, const char *text)
{
    for (; *text; text++)
        if (isalnum((unsigned char)*text) || *text == '-' || *text == '.')
            gv_append(name, size, "%c", *text);
}

bool gv_save_result(const json_t *result, const char *folder, char path[PATH_MAX], gv_error *error)
{
    /* Containers repeat host names and process numbers, so only chance makes a name unique. */
    uint64_t chance = 0;
    if (getrandom(&chance, sizeof chance, 0) < 0)
        return gv_fail(error, GV_E_HOST, "getrandom", errno, "cannot name the result: %s", strerror(errno));
    char name[128] = "", partial[PATH_MAX];
    keep_plain(name, sizeof name, gv_string(result, "time"));
    GV_APPEND(name, "-");
    keep_plain(name, sizeof name, gv_string(result, "host"));
    gv_format(path, PATH_MAX, "%s/%s-%016" PRIx64 ".json", folder, name, chance);
    GV_SET(partial, "%s/.%s-%016" PRIx64 ".partial", folder, name, chance);

    /* A network file system may report a full disk only at fsync or close. */
    FILE *file = fopen(partial, "wxe");
    bool written = file && gv_write_json(result, file) && fsync(fileno(file)) == 0;
    int cause = errno;
    bool closed = file && fclose(file) == 0;
    if (written && closed && rename(partial, path) == 0)
        return true;
    cause = written ? errno : cause;
    if (file)
        unlink(partial);
    return gv_fail(error, GV_E_HOST, "write", cause, "cannot save the result in '%.300s': %s", folder,
                   strerror(cause));
}
