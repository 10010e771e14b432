/* The inputs of a matrix product; the product itself is the BLAS library's. A group fills a row. */
KERNEL(GROUP) repeat_tile(GLOBAL real *restrict matrix, GLOBAL const real *restrict tiles, uint which)
{
    for (uint column = LOCAL_ID; column < SIZE; column += GROUP)
        matrix[(ulong)GROUP_ID * SIZE + column] =
            tiles[(which * PERIOD + GROUP_ID % PERIOD) * PERIOD + column % PERIOD];
}

/* Stands before and after the library's call, whose own launches the timer cannot see. */
KERNEL(1) mark(GLOBAL real *unused)
{
}
