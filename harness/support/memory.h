/*
 * Memory for bookkeeping: lists of cards, jobs and figures. There is no useful way on without it, so running
 * out ends the program with a message. Memory that a workload sizes comes from gv_calloc, which can fail.
 */
#ifndef GV_MEMORY_H
#define GV_MEMORY_H

#include "backends/base.h"

void *gv_zeroed(size_t count, size_t size);

/* Zeroed, shared with children, and lasting until the process ends. Only what is touched takes room. */
void *gv_shared(size_t bytes);

/* Makes room for one more item in a list that only this function has sized, and zeroes it. */
void *gv_lengthen(void *items, size_t count, size_t size);
/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers */
#define GV_PUSH(items, count) ((items) = gv_lengthen(items, count, sizeof *(items)), &(items)[(count)++])

/* One lasting copy of each text, so that equal texts have equal addresses. Not for two threads at once. */
const char *gv_intern(const char *text);

#endif
