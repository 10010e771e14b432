/*
 * The process that the launcher starts. It only watches the rank, its child: a launcher kills every rank as
 * soon as one ends, so whoever outlives the dead rank must say which it was before that.
 */
#include "harness/mpi/rank.h"
#include "harness/support/child.h"
#include "harness/support/files.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* If the watchdog is killed, the rank has a moment to call the roll. */
static void on_orphaned(int number)
{
    (void)number;
    kill(getpid(), SIGTERM);
    alarm(5);
}

static void become_rank(void)
{
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGRTMIN, on_orphaned);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
}

/* Returns the rank's wait status, or -1 if it hung. */
static int watch(pid_t pid, const gv_ledger *ledger, const double *values)
{
    int status = 0;
    unsigned beats = 0;
    bool forwarded = false;
    for (double silent = 0, last = gv_now(); waitpid(pid, &status, WNOHANG) != pid; gv_child_pause()) {
        double now = gv_now();
        silent = beats == ledger->beats ? silent + fmin(now - last, 1) : 0;
        beats = ledger->beats;
        last = now;
        if (gv_interrupt() && !forwarded)
            forwarded = kill(pid, gv_interrupt()) == 0;
        if (silent >
            (ledger->joined ? 0.75 * values[GV_TIMEOUT] : values[GV_TIMEOUT] + 2 * values[GV_DRIVER_TIMEOUT]))
            return -1;
    }
    return status;
}

static void explain(gv_ledger *ledger, int status)
{
    ledger->ending.culprit = ledger->rank;
    /* Open MPI exits from MPI_Init under a launcher that it cannot talk to. */
    bool refused = WIFEXITED(status) && strcmp(ledger->doing, GV_STARTING_MPI) == 0;
    ledger->ending.code = status < 0 ? GV_F_MPI_SILENT : refused ? GV_F_MPI_APART : GV_F_MPI_DIED;
    if (status < 0)
        GV_SET(ledger->ending.evidence, "hung");
    else if (WIFSIGNALED(status))
        GV_SET(ledger->ending.evidence, "died (%s)", strsignal(WTERMSIG(status)));
    else
        GV_SET(ledger->ending.evidence, "was ended by MPI, with status %d,", WEXITSTATUS(status));
    GV_APPEND(ledger->ending.evidence, " %s", ledger->doing);
    /* MPI aborts a rank whose partner has died, and the partner's watchdog knows better. */
    if (status >= 0 && (!WIFSIGNALED(status) || WTERMSIG(status) == SIGABRT))
        usleep(500000);
}

gv_verdict gv_watch_rank(const gv_request *request, bool json, gv_error *error)
{
    gv_ledger *ledger = gv_shared(sizeof *ledger);
    ledger->size = 1;
    ledger->began = gv_now();
    ledger->records->launch = gv_chance();
    gethostname(ledger->records->place.host, sizeof ledger->records->place.host - 1);
    gv_catch_interrupts();
    pid_t pid = fork();
    if (pid == 0) {
        become_rank();
        return gv_be_rank(ledger, request, json, error);
    }
    if (pid < 0) {
        gv_refuse(error, "cannot start a process: %s", strerror(errno));
        return GV_EXIT_FAILURE;
    }
    int status = watch(pid, ledger, request->settings.values);
    gv_verdict verdict = status >= 0 && WIFEXITED(status) ? (gv_verdict)WEXITSTATUS(status) : GV_FAILED;
    if (!ledger->closed) {
        explain(ledger, status);
        verdict = gv_close_launch(ledger, request, json);
    }
    if (status < 0)
        kill(pid, SIGKILL);
    return verdict;
}
