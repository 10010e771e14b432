/* A libFuzzer target for the parser that GPUVET_PARSER names. It starts from that parser's sample. */
#include "tests/parsers.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static const parser *chosen(void)
{
    const char *name = getenv("GPUVET_PARSER");
    for (size_t i = 0; name && i < PARSER_COUNT; i++)
        if (strcmp(parsers[i].name, name) == 0)
            return &parsers[i];
    fputs("GPUVET_PARSER must name one of the parsers in tests/parsers.c\n", stderr);
    abort();
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (seed % 64 == 0 && chosen()->sample_size <= most)
        memcpy(data, chosen()->sample, size = chosen()->sample_size);
    return LLVMFuzzerMutate(data, size, most);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const parser *target = chosen();
    char *copy = calloc(size + 1, 1);
    if (copy)
        target->feed(memcpy(copy, data, size), size);
    free(copy);
    return 0;
}
