/*
 * Faults of ranks and links, put in through MPI's profiling interface. MPI_FAULT="KIND RANK N" strikes that
 * rank's Nth halo. A `garble` strikes every Nth; the others are `drop`, `hang`, `die`, and `vanish`, which
 * takes the watchdog too, as the loss of a host would.
 */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HALO_TAGS = 2
};

static void report_fork(void)
{
    fclose(fopen("forked.violations", "we"));
}

int MPI_Init(int *argc, char ***argv)
{
    int code = PMPI_Init(argc, argv);
    pthread_atfork(report_fork, NULL, NULL);
    return code;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static long halos;
    const char *fault = getenv("MPI_FAULT");
    char *rest = NULL;
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    bool ours = fault && tag < HALO_TAGS && strtol(strchr(fault, ' '), &rest, 10) == rank;
    if (!ours || ++halos % strtol(rest, NULL, 10))
        return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
    if (strncmp(fault, "vanish", 6) == 0)
        kill(getppid(), SIGKILL);
    if (strncmp(fault, "die", 3) == 0 || strncmp(fault, "vanish", 6) == 0)
        raise(SIGKILL);
    while (strncmp(fault, "hang", 4) == 0)
        pause();
    ((unsigned char *)buf)[count / 2] ^= 1;
    return PMPI_Isend(buf, count, datatype, strncmp(fault, "drop", 4) == 0 ? MPI_PROC_NULL : dest, tag, comm,
                      request);
}
