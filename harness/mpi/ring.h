/*
 * The ranks as a ring, and the only file that calls MPI. No call waits for ever. Once one has given up, the
 * rest do nothing and return false, and only the roll call is left.
 */
#ifndef GV_RING_H
#define GV_RING_H

#include "harness/mpi/ledger.h"

/* Starts MPI, and fills in the ledger's rank, size and library. The process must not fork afterwards. */
void gv_ring_join(gv_ledger *own);
/* Seconds that any one wait may last. */
void gv_ring_allow(double seconds);
/* False if a signal has come, or another rank has given up. It also tells the watchdog that the rank lives.
 */
bool gv_ring_intact(void);

/* Fills `all` from every rank's entry in it. An entry that arrives damaged breaks the ring. */
bool gv_ring_gather(void *all, size_t bytes_each);
bool gv_ring_meet(void);
/* Sends to and receives from both neighbours. */
bool gv_ring_swap(void *const out[GV_SIDES], void *const in[GV_SIDES], size_t bytes);
/* The bitwise OR over all ranks, in place. */
bool gv_ring_merge(void *data, size_t bytes);
/* GB/s to the rank above and back; 0 if there is no other. */
double gv_ring_time_link(void);

/* Finds out what broke the ring, for the ledger's ending. True on the one rank that should report it. */
bool gv_ring_call_roll(void);

void gv_ring_leave(void);
_Noreturn void gv_ring_abort(int status);

#endif
