/* Streams memory. Every pass adds one to every word, so a pass that was skipped shows in the output. */
typedef JOIN(uint, PACK_WORDS) pack;

/*
 * A group takes DEPTH packs from each of PARTS distant parts of the range, to keep many loads in flight.
 * The parts are out of step: addresses a large power of two apart evict each other from a CPU's first cache.
 */
#define STAGGER 273

INLINE void add_one(GLOBAL const pack *from, GLOBAL pack *to, ulong packs)
{
    for (uint step = 0; step < DEPTH; step++) {
        ulong at[PARTS];
        pack held[PARTS];
        UNROLLED_FOR(uint part = 0; part < PARTS; part++) {
            ulong row = (ulong)GROUP_ID * DEPTH + (step + part * STAGGER) % DEPTH;
            at[part] = row * GROUP + LOCAL_ID + part * (packs / PARTS);
            held[part] = from[at[part]];
        }
        UNROLLED_FOR(uint part = 0; part < PARTS; part++)
            to[at[part]] = held[part] + 1u;
    }
}

#define HALF (OUTPUT_WORDS / PACK_WORDS / 2)

KERNEL(GROUP) copy_half(GLOBAL pack *data, uint source)
{
    add_one(data + source * HALF, data + (1 - source) * HALF, HALF);
}

KERNEL(GROUP) update_all(GLOBAL pack *data)
{
    add_one(data, data, 2 * HALF);
}

/* The first half gets values that depend on the address, and the second poison. */
KERNEL(SUM_GROUP) restore(GLOBAL WIDE(uint) * words, uint seed)
{
    FOR_OWN_SHARE(at, OUTPUT_WORDS / LANES) {
        words[at] = at < OUTPUT_WORDS / LANES / 2 ? pattern((uint)at, seed) : (WIDE(uint))(POISON);
    }
}
