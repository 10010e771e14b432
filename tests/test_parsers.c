/* Every parser on its sample cut short at each byte, and on seeded damage. parsers.c has the properties. */
#include "harness/inspect/binary.h"
#include "tests/parsers.h"
#include "tests/support.h"

/* A block of just the input's size, so that the sanitizers see any overrun. */
static void feed(const parser *target, const char *data, size_t size)
{
    char *copy = calloc(size + 1, 1);
    target->feed(memcpy(copy, data, size), size);
    free(copy);
}

START_TEST(keeps_its_promises_on_any_damage)
{
    const parser *target = &parsers[_i];
    size_t size = target->sample_size;
    uint64_t random = (uint64_t)_i;
    char damaged[1024];
    ck_assert_uint_lt(size, sizeof damaged);
    for (size_t length = 0; length <= size; length++)
        feed(target, target->sample, length);
    for (int round = 0; round < 3000; round++) {
        memcpy(damaged, target->sample, size);
        for (int changes = 1 + round % 4; changes--;) {
            size_t to = (size_t)(gv_random(&random) * (double)size),
                   from = (size_t)(gv_random(&random) * (double)size);
            if (round % 2)
                damaged[to] = (char)(unsigned char)(256 * gv_random(&random));
            else
                memmove(damaged + to, target->sample + from, gv_min(size - gv_max(to, from), 1 + from % 8));
        }
        feed(target, damaged, size);
    }
}

START_TEST(a_binary_cut_anywhere_is_refused)
{
    const parser *target = parsers;
    while (strcmp(target->name, "binary") != 0)
        target++;
    for (size_t length = 1; length <= target->sample_size; length++) {
        _Alignas(8) unsigned char copy[1024];
        gv_binary binary = {0};
        bool read = gv_parse_binary(&binary, memcpy(copy, target->sample, length), length, &(gv_error){0});
        ck_assert_msg(read == (length == target->sample_size), "at %zu bytes", length);
        ck_assert(!read || (binary.code.count == 1 && binary.code.entries[0].arch == 70 &&
                            binary.code.entries[0].isa == 82));
        gv_binary_release(&binary);
    }
}

SUITE(parsers)
{
    ADD_EACH(keeps_its_promises_on_any_damage, parsers);
    tcase_add_test(cases, a_binary_cut_anywhere_is_refused);
}
