#include "harness/mpi/ring.h"
#include "harness/support/child.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    DOWNWARD, /* as a side, this is GV_BELOW */
    UPWARD,
    PING,
    ROLL_CALL
};

static gv_ledger *ledger;
static double allowed;
static size_t waits; /* that have ended well, which is the same on all ranks that are equally far */

/* Why this rank gave up, which is also its answer to the roll call. */
static struct answer {
    enum {
        INTACT,
        CALLED,
        STOPPED,
        TIMED_OUT,
        MPI_FAILED
    } cause;
    double when; /* on the wall clock, to compare between hosts */
    size_t waits;
    char text[256];
} trouble;

static bool give_up(int cause, const char *text)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (trouble.cause)
        return false;
    trouble = (struct answer){cause, (double)now.tv_sec + 1e-9 * (double)now.tv_nsec, waits, ""};
    GV_SET(trouble.text, "%s, %s", text, ledger->doing);
    return false;
}

static bool succeeded(int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    if (code != MPI_SUCCESS)
        MPI_Error_string(code, text, &(int){0});
    text[strcspn(text, "\n")] = '\0';
    return code == MPI_SUCCESS || give_up(MPI_FAILED, text);
}

void gv_ring_join(gv_ledger *own)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "", *word = NULL;
    ledger = own;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &ledger->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ledger->size);
    MPI_Get_library_version(library, &(int){0});
    library[strcspn(library, ",\n")] = '\0';
    for (char *rest = library; (word = strtok_r(rest, " \t", &rest));)
        GV_APPEND(ledger->library, "%s%s", *ledger->library ? " " : "", word);
}

void gv_ring_allow(double seconds)
{
    allowed = seconds;
}

bool gv_ring_intact(void)
{
    int called = 0;
    ledger->beats++;
    if (gv_interrupt())
        return give_up(STOPPED, strsignal(gv_interrupt()));
    if (!trouble.cause &&
        succeeded(MPI_Iprobe(MPI_ANY_SOURCE, ROLL_CALL, MPI_COMM_WORLD, &called, MPI_STATUS_IGNORE)) &&
        called)
        give_up(CALLED, "it waited in vain");
    return !trouble.cause;
}

/* It spins at first, for the sake of speed, and then leaves the core to whoever shares it. */
static bool await(MPI_Request *requests, int count)
{
    MPI_Status statuses[2 * GV_SIDES];
    double waited = 0, last = gv_now();
    for (int done = 0; !trouble.cause && succeeded(MPI_Testall(count, requests, &done, statuses));) {
        waits += done != 0;
        if (done)
            return true;
        /* A long gap means that the job was suspended. */
        double now = gv_now();
        waited += fmin(now - last, 1);
        last = now;
        if (waited > allowed)
            give_up(TIMED_OUT, "it waited in vain");
        if (waited < 0.005)
            sched_yield();
        else if (gv_ring_intact())
            usleep(waited < 0.1 ? 50 : 2000);
    }
    return false;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only of MPI_Wait */

bool gv_ring_gather(void *all, size_t bytes_each)
{
    size_t sealed = bytes_each + sizeof(uint64_t);
    /* MPI may go on writing to these after a wait has been given up, so then they are never freed. */
    static char *own, *received;
    MPI_Request request;
    if (!gv_ring_intact())
        return false;
    own = memcpy(gv_zeroed(1, sealed), (char *)all + (size_t)ledger->rank * bytes_each, bytes_each);
    received = gv_zeroed((size_t)ledger->size, sealed);
    memcpy(own + bytes_each, &(uint64_t){XXH3_64bits(own, bytes_each)}, sizeof(uint64_t));
    if (!succeeded(MPI_Iallgather(own, (int)sealed, MPI_BYTE, received, (int)sealed, MPI_BYTE, MPI_COMM_WORLD,
                                  &request)) ||
        !await(&request, 1))
        return false;
    for (size_t i = 0; i < (size_t)ledger->size; i++) {
        const char *entry = received + i * sealed;
        char text[64];
        GV_SET(text, "the report of rank %zu arrived damaged", i);
        if (memcmp(entry + bytes_each, &(uint64_t){XXH3_64bits(entry, bytes_each)}, sizeof(uint64_t)) == 0)
            memcpy((char *)all + i * bytes_each, entry, bytes_each);
        else
            give_up(MPI_FAILED, text);
    }
    free(own);
    free(received);
    return !trouble.cause;
}

bool gv_ring_meet(void)
{
    MPI_Request request;
    return gv_ring_intact() && succeeded(MPI_Ibarrier(MPI_COMM_WORLD, &request)) && await(&request, 1);
}

static int neighbour(int side)
{
    return (ledger->rank + (side == GV_ABOVE ? 1 : ledger->size - 1)) % ledger->size;
}

bool gv_ring_swap(void *const out[GV_SIDES], void *const in[GV_SIDES], size_t bytes)
{
    MPI_Request requests[2 * GV_SIDES] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    for (int side = 0; side < GV_SIDES && gv_ring_intact(); side++)
        succeeded(MPI_Irecv(in[side], (int)bytes, MPI_BYTE, neighbour(side),
                            side == GV_ABOVE ? DOWNWARD : UPWARD, MPI_COMM_WORLD, &requests[side]));
    for (int side = 0; side < GV_SIDES && !trouble.cause; side++)
        succeeded(MPI_Isend(out[side], (int)bytes, MPI_BYTE, neighbour(side),
                            side == GV_ABOVE ? UPWARD : DOWNWARD, MPI_COMM_WORLD,
                            &requests[GV_SIDES + side]));
    if (await(requests, 2 * GV_SIDES))
        return true;
    for (int side = 0, done = 0; side < GV_SIDES; side++)
        if (MPI_Test(&requests[side], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            GV_APPEND(trouble.text, ", for a halo from rank %d on %s", neighbour(side),
                      ledger->records[neighbour(side)].place.host);
    return false;
}

bool gv_ring_merge(void *data, size_t bytes)
{
    MPI_Request request;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE */
    return gv_ring_intact() &&
           succeeded(MPI_Iallreduce(MPI_IN_PLACE, data, (int)(bytes / 4), MPI_UINT32_T, MPI_BOR,
                                    MPI_COMM_WORLD, &request)) &&
           await(&request, 1);
}

/* There and back with the neighbour on a side. The lower of the two serves. */
static double rally(int side)
{
    static char ball[4 << 20];
    double best = INFINITY;
    for (int i = 0; i < 6 && gv_ring_intact(); i++) {
        double began = gv_now();
        MPI_Request request;
        for (int stroke = 0; stroke < 2 && !trouble.cause; stroke++)
            if (succeeded((side == GV_ABOVE) == (stroke == 0)
                              ? MPI_Isend(ball, sizeof ball, MPI_BYTE, neighbour(side), PING, MPI_COMM_WORLD,
                                          &request)
                              : MPI_Irecv(ball, sizeof ball, MPI_BYTE, neighbour(side), PING, MPI_COMM_WORLD,
                                          &request)))
                await(&request, 1);
        best = fmin(best, gv_now() - began);
    }
    return 2e-9 * sizeof ball / best;
}

double gv_ring_time_link(void)
{
    /* Even ranks serve first, so that each link has its two ranks to itself. */
    double speed = 0;
    for (int turn = 0; turn < 2 && ledger->size > 1; turn++)
        if (turn == ledger->rank % 2)
            speed = rally(GV_ABOVE);
        else
            rally(GV_BELOW);
    return speed;
}

static void hear_answers(struct answer *answers)
{
    /* A launcher allows about a second between its two signals. */
    double end = gv_now() + (gv_interrupt() ? 0.4 : fmin(5, allowed / 4));
    MPI_Request *requests = gv_zeroed(2 * (size_t)ledger->size, sizeof(MPI_Request));
    int heard = 1;
    answers[ledger->rank] = trouble;
    for (int i = 0; i < ledger->size; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (i == ledger->rank)
            continue;
        MPI_Irecv(&answers[i], sizeof trouble, MPI_BYTE, i, ROLL_CALL, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(&trouble, sizeof trouble, MPI_BYTE, i, ROLL_CALL, MPI_COMM_WORLD,
                  &requests[ledger->size + i]);
    }
    for (int index = 0, done = 0; heard < ledger->size && gv_now() < end; usleep(1000)) {
        ledger->beats++;
        end = gv_interrupt() ? fmin(end, gv_now() + 0.4) : end;
        while (MPI_Testany(ledger->size, requests, &index, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done &&
               index != MPI_UNDEFINED)
            heard++;
    }
    free(requests);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

bool gv_ring_call_roll(void)
{
    static struct answer answers[GV_MAX_RANKS];
    int silent = -1, first = ledger->rank, scribe = ledger->rank, absent = 0;
    hear_answers(answers);
    for (int i = ledger->size; i-- > 0;) {
        answers[i].text[sizeof answers[i].text - 1] = '\0';
        silent = answers[i].cause ? silent : i;
        scribe = answers[i].cause ? i : scribe;
        absent += !answers[i].cause;
        if (answers[i].cause > CALLED &&
            (answers[first].cause == CALLED || answers[i].when < answers[first].when))
            first = i;
    }
    /* Whoever is furthest behind holds up the rest. */
    for (int i = 0, timed_out = answers[first].cause == TIMED_OUT; i < ledger->size && timed_out; i++)
        first = answers[i].cause && answers[i].waits < answers[first].waits ? i : first;
    /* When a whole job is stopped, a rank that is busy may just be late. */
    bool stopped = answers[first].cause == STOPPED && absent != 1;
    /* Silence says nothing about a rank that no message has ever reached. */
    bool cut_off = answers[first].cause > STOPPED && !answers[first].waits;
    ledger->ending.code = stopped   ? GV_F_RUN_INTERRUPTED
                          : !absent ? GV_F_MPI_FAILED
                          : cut_off ? GV_F_MPI_UNREACHABLE
                                    : GV_F_MPI_SILENT;
    ledger->ending.culprit = ledger->ending.code == GV_F_MPI_SILENT ? silent : first;
    if (ledger->ending.code != GV_F_MPI_SILENT)
        GV_SET(ledger->ending.evidence, "gave up: %s", answers[first].text);
    else
        GV_SET(ledger->ending.evidence,
               "did not answer the roll call (%d of %d did), after rank %d gave up: %s",
               ledger->size - absent, ledger->size, first, answers[first].text);
    return scribe == ledger->rank;
}

void gv_ring_leave(void)
{
    MPI_Finalize();
}

void gv_ring_abort(int status)
{
    fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
}
