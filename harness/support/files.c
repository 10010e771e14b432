#include "harness/support/files.h"
#include "harness/support/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool gv_prepare_folder(const char *path, gv_error *error)
{
    char probe[PATH_MAX];
    if (!*path || strlen(path) > PATH_MAX / 2)
        return gv_refuse(error, "a folder's name needs 1 to %d bytes", PATH_MAX / 2);
    GV_SET(probe, "%s/.gpuvet-XXXXXX", path);
    int cause = 0;
    for (char *slash = probe; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(probe, 0777) != 0 && errno != EEXIST && !cause)
            cause = errno;
        *slash = '/';
    }
    int file = mkstemp(probe);
    if (file < 0)
        return gv_fail(error, GV_E_HOST, "mkstemp", errno,
                       "cannot write in '%.300s': %s; choose another folder", path,
                       strerror(cause ? cause : errno));
    close(file);
    unlink(probe);
    return true;
}

char *gv_read_text(const char *path, size_t limit, gv_error *error)
{
    FILE *file = fopen(path, "re");
    char *text = file ? gv_calloc(limit + 2, 1, error) : NULL;
    size_t size = text ? fread(text, 1, limit + 1, file) : 0;
    bool good = false;
    if (!text || ferror(file))
        gv_refuse(error, "cannot read %s: %s", path, strerror(errno));
    else if (size > limit)
        gv_refuse(error, "%s is larger than the limit of %zu KiB", path, limit / 1024);
    else if (strlen(text) != size)
        gv_refuse(error, "%s is not plain text (it has zero bytes, as UTF-16 does); save it as UTF-8", path);
    else
        good = true;
    if (file)
        fclose(file);
    if (!good) {
        free(text);
        return NULL;
    }
    return text;
}

const char *gv_skip_mark(const char *text)
{
    return text + (gv_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0);
}
