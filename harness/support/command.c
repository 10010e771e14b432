#include "harness/support/command.h"
#include "harness/support/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool runnable(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool gv_which(const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    gv_format(path, PATH_MAX, "%s", name);
    if (strchr(name, '/'))
        return runnable(path);
    GV_EACH(folder, getenv("PATH"), ":") {
        gv_format(path, PATH_MAX, "%s/%s", folder, name);
        if (runnable(path))
            return true;
    }
    return false;
}

static char *contents(int file, gv_error *error)
{
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *text = gv_calloc(size + 1, 1, error);
    if (text && pread(file, text, size, 0) < 0)
        *text = '\0';
    return text;
}

static void run(const char *const *argv, const int outputs[2], double seconds, gv_error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, outputs[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, outputs[1], STDERR_FILENO);
    pid_t pid = 0;
    int status = 0, refusal = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (refusal) {
        gv_fail(error, GV_E_ABSENT, argv[0], refusal, "cannot run %s: %s", argv[0], strerror(refusal));
        return;
    }
    for (double end = gv_now() + seconds; waitpid(pid, &status, WNOHANG) == 0;) {
        if (gv_now() > end) {
            kill(pid, SIGKILL);
            gv_fail(error, GV_E_HUNG, argv[0], 0, "%s did not answer in %g s", argv[0], seconds);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    char *complaint = status ? contents(outputs[1], error) : NULL;
    if (complaint)
        gv_fail(error, GV_E_REFUSED, argv[0], status, "%s failed: %s", argv[0], gv_trim(complaint));
    free(complaint);
}

char *gv_capture_anyway(const char *const *argv, double seconds, gv_error *error)
{
    const int outputs[2] = {memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC)};
    if (outputs[0] < 0 || outputs[1] < 0)
        gv_fail(error, GV_E_HOST, "memfd_create", errno, "cannot run %s: %s", argv[0], strerror(errno));
    else
        run(argv, outputs, seconds, error);
    char *text = error->kind && error->kind != GV_E_REFUSED ? NULL : contents(outputs[0], error);
    close(outputs[0]);
    close(outputs[1]);
    return text;
}

char *gv_capture(const char *const *argv, double seconds, gv_error *error)
{
    char *text = gv_capture_anyway(argv, seconds, error);
    if (!error->kind)
        return text;
    free(text);
    return NULL;
}

void gv_write_word(const char *text, FILE *to)
{
    bool plain = gv_is_plain(text, "=:,/+@");
    fputs(plain ? "" : "'", to);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", to);
        else
            putc(iscntrl((unsigned char)*text) ? '?' : *text, to);
    fputs(plain ? "" : "'", to);
}
