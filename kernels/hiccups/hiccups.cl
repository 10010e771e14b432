/*
 * HiCCUPS local enrichment. Pixel (i, j) lives at i * STRIDE + j, so columns are aligned in every row.
 * A group walks down a strip of WIDTH columns. It stages ROWS rows of the two fields to be summed; each
 * column then forms a row's few distinct sums once, and adds them to every window that the row lies in.
 * A window is summed from its top row down wherever the strip starts, so the bits do not depend on shape.
 */
#define HALO ((WINDOW + LANES - 1) / LANES * LANES)
#define STAGED (WIDTH + 2 * HALO)
#define COLUMNS_EACH (WIDTH / LANES / GROUP)
#define SPAN (2 * WINDOW + 1)
/* A CPU has registers for one field's open sums only, so it takes several rows of each in turn. */
#define BATCH (CPU_SHAPE ? ROWS : 1)

enum {
    DONUT,
    LOWER_LEFT,
    HORIZONTAL,
    VERTICAL,
    MASKS
};

/* open[k] belongs to the pixel k rows below the one being finished; the new row is `a` rows below that. */
INLINE void advance(lanes open[SPAN], int a, int top, bool member, lanes row_sum)
{
    int k = WINDOW - a;
    if (a == top)
        open[k] = row_sum;
    else if (a > top)
        open[k] = member ? open[k + 1] + row_sum : open[k + 1];
}

INLINE lanes sum_range(LOCAL const float *centre, int from, int to)
{
    lanes sum = LOAD_LOCAL(centre + from);
    /* Constant bounds: PoCL unrolls before it inlines. */
    UNROLLED_FOR(int b = -WINDOW; b <= WINDOW; b++)
        if (b > from && b <= to)
            sum += LOAD_LOCAL(centre + b);
    return sum;
}

/* Takes in one row of one field. Afterwards open[mask][0] is the finished sum WINDOW rows above it. */
INLINE void add_row(lanes open[MASKS][SPAN], LOCAL const float *centre)
{
    lanes far_left = sum_range(centre, -WINDOW, -PEAK - 1), far_right = sum_range(centre, PEAK + 1, WINDOW);
    lanes left = far_left + sum_range(centre, -PEAK, -1), right = far_right + sum_range(centre, 1, PEAK);
    lanes far = far_left + far_right, sides = left + right, middle = sum_range(centre, -1, 1);
    UNROLLED_FOR(int a = WINDOW; a >= -WINDOW; a--) {
        bool beyond_peak = a > PEAK || a < -PEAK;
        advance(open[DONUT], a, -WINDOW, a != 0, beyond_peak ? sides : far);
        advance(open[LOWER_LEFT], a, 1, true, beyond_peak ? left : far_left);
        advance(open[HORIZONTAL], a, -1, a <= 1, far);
        advance(open[VERTICAL], a, -WINDOW, beyond_peak, middle);
    }
}

/* The first k with 2^(k/3) >= lambda. Each term carries into the exponent once the mantissa passes a cut. */
INLINE lane_bits threshold_index(lanes lambda)
{
    lane_bits bits = as_lane_bits(lambda) & 0x7FFFFFFF;
    bits = min(bits, (lane_bits)(0x46000000));
    return max(((bits + 0x7FFFFF) >> 23) + ((bits + CUT_1) >> 23) + ((bits + CUT_2) >> 23) - 3 * 127,
               (lane_bits)(0));
}

/* table[k] of 48 entries. Three permutations cost a CPU far less than a gather. */
INLINE lanes look_up(GLOBAL const float *table, lane_bits k)
{
#if CPU_SHAPE
    GLOBAL const lanes *thirds = (GLOBAL const lanes *)table;
    return k < 16 ? PERMUTE(thirds[0], k) : k < 32 ? PERMUTE(thirds[1], k) : PERMUTE(thirds[2], k);
#else
    return table[k];
#endif
}

INLINE bool touches_band(int i, int j)
{
    return (uint)(j + LANES - 1 - i) < BAND + LANES - 1;
}

/* Whether the rows staged from `top` lie in a window of any vector of columns from `left` to `right`. */
INLINE bool feeds_band(int top, int left, int right)
{
    return top + ROWS + WINDOW > left - BAND && top - WINDOW < right + LANES;
}

/* `weights` and `expected` are NaN wherever a pixel is not valid, and `expected` starts PAD early. */
KERNEL(GROUP)
hiccups(GLOBAL const float *restrict counts, GLOBAL const float *restrict weights,
        GLOBAL const float *restrict expected, GLOBAL const float *restrict thresholds,
        GLOBAL float *restrict lambdas)
{
    SHARED float staged[2][ROWS][STAGED];
    GLOBAL uchar *peaks = (GLOBAL uchar *)(lambdas + MASKS * PLANE);
    const int strip = GROUP_ID / SEGMENTS * WIDTH;
    const int first = max(strip - BAND + 1, 0) + GROUP_ID % SEGMENTS * HEIGHT;
    const int end = min(first + HEIGHT, min(strip + WIDTH, BINS));
    if (first >= end)
        return;

    lanes open[COLUMNS_EACH][2][MASKS][SPAN];
    for (int c = 0; c < COLUMNS_EACH; c++)
        UNROLLED_FOR(int n = 0; n < 2 * MASKS * SPAN; n++)
            open[c][n / SPAN / MASKS][n / SPAN % MASKS][n % SPAN] = 0;

    for (int top = first - WINDOW; top < end + WINDOW; top += ROWS) {
        for (int at = LOCAL_ID * LANES; at < STAGED; at += GROUP * LANES) {
            int j = strip - HALO + at;
            if (!feeds_band(top, j - HALO, j + HALO))
                continue;
            lanes column_weight = LOAD(weights + max(j, 0));
            /* Without branches, so that a GPU has all these loads in flight at once. */
            UNROLLED_FOR(int r = 0; r < ROWS; r++) {
                int i = top + r;
                PREFETCH(counts + (INDEX)(i + ROWS) * STRIDE + j);
                bool inside = (uint)i < BINS && touches_band(i, j);
                lanes balance = column_weight * weights[inside ? i : 0];
                lanes wanted = LOAD(expected + (inside ? j - i + PAD : 0));
                lanes seen = LOAD(counts + (inside ? (INDEX)i * STRIDE + j : 0)) * balance;
                STORE_LOCAL(&staged[0][r][at], wanted == wanted && seen == seen ? seen : ALL(0.0));
                STORE_LOCAL(&staged[1][r][at], wanted == wanted && seen == seen ? wanted : ALL(0.0));
            }
        }
        BARRIER();

        for (int c = 0; c < COLUMNS_EACH; c++) {
            int at = (c * GROUP + LOCAL_ID) * LANES, j = strip + at;
            if (!feeds_band(top, j, j))
                continue;
            lanes column_weight = LOAD(weights + j), sums[BATCH][2][MASKS];
            UNROLLED_FOR(int r = 0; r < ROWS; r++) {
                if (r % BATCH == 0)
                    UNROLLED_FOR(int n = 0; n < 2 * BATCH; n++) {
                        add_row(open[c][n / BATCH], &staged[n / BATCH][r + n % BATCH][HALO + at]);
                        UNROLLED_FOR(int mask = 0; mask < MASKS; mask++)
                            sums[n % BATCH][n / BATCH][mask] = open[c][n / BATCH][mask][0];
                    }
                int i = top + r - WINDOW;
                if (i < first || i >= end || !touches_band(i, j))
                    continue;

                INDEX pixel = (INDEX)i * STRIDE + j;
                lanes balance = column_weight * weights[i], wanted = LOAD(expected + j - i + PAD);
                balance = wanted == wanted ? balance : wanted;
                lanes largest = 0;
                UNROLLED_FOR(int mask = 0; mask < MASKS; mask++) {
                    lanes divisor = sums[r % BATCH][1][mask] * balance;
                    lanes lambda = sums[r % BATCH][0][mask] * wanted * reciprocal(divisor);
                    lambda = divisor > 0 ? lambda : as_lanes((lane_bits)(NOT_A_NUMBER));
                    STORE_ONCE(lambdas + mask * PLANE + pixel, lambda);
                    /* As integers the NaN is the largest of all. */
                    largest = as_lanes(max(as_lane_bits(largest), as_lane_bits(lambda)));
                }
                lane_bits k = threshold_index(largest);
                lane_bits peak = largest == largest && LOAD(counts + pixel) > look_up(thresholds, k);
                *(GLOBAL WIDE(uchar) *)(peaks + pixel) = CONVERT(uchar, peak & 1);
            }
        }
        BARRIER();
    }
}

/* Lays the repeating run of rows down the band; a group takes a row. */
KERNEL(GROUP) repeat_rows(GLOBAL float *restrict counts, GLOBAL const float *restrict tile)
{
    uint i = GROUP_ID;
    for (uint d = LOCAL_ID; d < STRIDE + 1; d += GROUP)
        counts[(ulong)i * (STRIDE + 1) + d] = d < BAND && i + d < BINS ? tile[i % PERIOD * BAND + d] : 0;
}
