/* The views for a terminal or a job's log. Each reads only the JSON document that --json would print. */
#ifndef GV_TERMINAL_H
#define GV_TERMINAL_H

#include "harness/support/text.h"

/* Faults first. Findings that differ only in their device are printed once. */
void gv_print_findings(FILE *to, const json_t *document);

/* The verdict in capitals, then a sentence. */
void gv_print_headline(const json_t *document, const char *format, ...) GV_PRINTF(2);

void gv_print_devices(const json_t *document);
void gv_print_inspection(const json_t *document);
void gv_print_result(const json_t *result);

#endif
