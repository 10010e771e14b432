/* Writing and verifying a chunk of memory. `invert` is 0 or all ones. */
#define CHUNK_VECTORS (CHUNK_WORDS / LANES)
#define FOR_OWN_VECTORS(at)                                                                                  \
    for (uint at = GROUP_ID * (CHUNK_VECTORS / GROUPS) + LOCAL_ID;                                           \
         at < (GROUP_ID + 1) * (CHUNK_VECTORS / GROUPS); at += GROUP)

KERNEL(GROUP) fill(GLOBAL WIDE(uint) * chunk, uint first, uint invert)
{
    FOR_OWN_VECTORS(at)
        chunk[at] = pattern(at, first) ^ invert;
}

/* Each group reports its first bad word, as its position plus one and its wrong bits, or two zeros. */
KERNEL(GROUP) verify(GLOBAL const WIDE(uint) * chunk, uint first, uint invert, GLOBAL uint *reports, uint row)
{
    SHARED uint bad_bits[GROUP * LANES], bad_at[GROUP * LANES];
    WIDE(uint) bits = 0, position = 0;
    FOR_OWN_VECTORS(at) {
        WIDE(uint) wrong = chunk[at] ^ pattern(at, first) ^ invert;
        position = bits == 0 && wrong != 0 ? LANE_INDEX + at * LANES + 1 : position;
        bits = bits == 0 ? wrong : bits;
    }
    SPREAD(bad_bits + LOCAL_ID * LANES, bits);
    SPREAD(bad_at + LOCAL_ID * LANES, position);
    BARRIER();
    if (LOCAL_ID == 0) {
        uint culprit = 0;
        while (culprit < GROUP * LANES - 1 && !bad_at[culprit])
            culprit++;
        reports[2 * (row * GROUPS + GROUP_ID)] = bad_at[culprit];
        reports[2 * (row * GROUPS + GROUP_ID) + 1] = bad_bits[culprit];
    }
}
