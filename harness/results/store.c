#include "harness/results/store.h"
#include "harness/support/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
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

json_t *gv_load_document(const char *path, gv_error *error)
{
    json_error_t cause;
    char *text = gv_read_text(path, 16 * GV_MIB, error);
    json_t *document = text ? json_loads(gv_skip_mark(text), 0, &cause) : NULL;
    if (text && !document)
        gv_refuse(error, "%.250s is damaged or not JSON: line %d: %s", path, cause.line, cause.text);
    else if (gv_number(document, "format") > GV_FORMAT)
        gv_refuse(error, "%.250s is of format %g, which needs a later gpuvet", path,
                  gv_number(document, "format"));
    else if (gv_number(document, "format") != GV_FORMAT)
        gv_refuse(error, "%.250s is not a file of gpuvet's", path);
    free(text);
    if (!error->kind)
        return document;
    json_decref(document);
    return NULL;
}

/* Enough of the shape that a judge cannot take a damaged result for an empty one. */
static bool is_whole(const json_t *result)
{
    size_t d = 0, m = 0;
    json_t *device = NULL, *measurement = NULL;
    const char *text = NULL;
    double number = 0;
    bool whole = json_is_array(json_object_get(result, "devices")) &&
                 json_is_array(json_object_get(result, "findings"));
    json_array_foreach(json_object_get(result, "devices"), d, device) {
        whole &= *gv_string(device, "id") && json_is_array(json_object_get(device, "measurements"));
        json_array_foreach(json_object_get(device, "measurements"), m, measurement)
            whole &= json_unpack(measurement, "{ss ss ss sF}", "workload", &text, "backend", &text, "check",
                                 &text, "median", &number) == 0 &&
                     number >= 0;
    }
    return whole && json_object_get(result, "complete");
}

static bool visit_file(const char *path, gv_result_visitor *visit, void *user, gv_error *error)
{
    json_t *result = gv_load_document(path, error);
    if (result && is_whole(result))
        visit(user, result);
    else
        gv_refuse(error, "%.250s is damaged, or not a result of `gpuvet run`", path);
    json_decref(result);
    return !error->kind;
}

static int is_result(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && ending && strcmp(ending, ".json") == 0;
}

bool gv_each_result(const char *path, gv_result_visitor *visit,
                    void (*damaged)(void *user, const gv_error *error), void *user, gv_error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_result, alphasort);
    if (count < 0)
        return visit_file(path, visit, user, error);
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX];
        GV_SET(file, "%s/%s", path, entries[i]->d_name);
        gv_error own = {0};
        if (!error->kind && !visit_file(file, visit, user, damaged ? &own : error) && damaged)
            damaged(user, &own);
        free(entries[i]);
    }
    free(entries);
    return !error->kind;
}
