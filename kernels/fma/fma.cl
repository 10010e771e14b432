/*
 * Fused multiply-adds from registers. Each pair (x, y) is turned by two shears a round: the orbit neither
 * grows nor decays, so an error made in any round is still there at the end.
 */
INLINE ulong chain_at(int chain)
{
    return 2 * ((ulong)GROUP_ID * CHAINS + chain) * GROUP * LANES + LOCAL_ID * LANES;
}

KERNEL(GROUP) turn(GLOBAL float *pairs)
{
    lanes x[CHAINS], y[CHAINS];
    UNROLLED_FOR(int c = 0; c < CHAINS; c++) {
        x[c] = LOAD(pairs + chain_at(c));
        y[c] = LOAD(pairs + chain_at(c) + GROUP * LANES);
    }
    _Pragma("unroll 16") for (uint round = 0; round < ROUNDS; round++)
    {
        UNROLLED_FOR(int c = 0; c < CHAINS; c++)
            x[c] = fma(y[c], -ALL(SHEAR), x[c]);
        UNROLLED_FOR(int c = 0; c < CHAINS; c++)
            y[c] = fma(x[c], ALL(SHEAR), y[c]);
    }
    UNROLLED_FOR(int c = 0; c < CHAINS; c++) {
        STORE(pairs + chain_at(c), x[c]);
        STORE(pairs + chain_at(c) + GROUP * LANES, y[c]);
    }
}

/* Runs of x and y alternate; `tile` holds PERIOD of each. */
KERNEL(GROUP) restore(GLOBAL float *pairs, GLOBAL const float *tile)
{
    for (uint run = GROUP_ID * 2 * CHAINS; run < (GROUP_ID + 1) * 2 * CHAINS; run++)
        for (uint i = LOCAL_ID; i < GROUP * LANES; i += GROUP)
            pairs[(ulong)run * GROUP * LANES + i] =
                tile[run % 2 * PERIOD + (run / 2 * GROUP * LANES + i) % PERIOD];
}
