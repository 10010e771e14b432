#include "harness/judge/peers.h"

#include <stdlib.h>
#include <string.h>

static int by_kind(const void *first, const void *second)
{
    const gv_figure *a = *(gv_figure *const *)first, *b = *(gv_figure *const *)second;
    const char *const keys[][2] = {{a->model, b->model},
                                   {a->software, b->software},
                                   {a->name, b->name},
                                   {a->backend, b->backend},
                                   {a->params, b->params}};
    return gv_order_by(keys, GV_COUNT(keys));
}

static int by_kind_and_digest(const void *first, const void *second)
{
    const gv_figure *a = *(gv_figure *const *)first, *b = *(gv_figure *const *)second;
    int order = by_kind(first, second);
    return order ? order : strcmp(a->digest, b->digest);
}

static void judge_speeds(gv_figure **like, size_t count, json_t *suspects)
{
    gv_estimate *peers = gv_zeroed(count, sizeof *peers);
    gv_usual usual = {0};
    size_t timed = 0;
    for (size_t i = 0; i < count; i++)
        if (like[i]->has_speed) {
            peers[timed++] = gv_figure_estimate(like[i]);
            usual.limit_mw = (unsigned)gv_max(usual.limit_mw, like[i]->limit_mw);
            usual.sm_mhz = (unsigned)gv_max(usual.sm_mhz, like[i]->seen.sm_mhz);
        }
    gv_estimate reference = timed > 1 ? gv_faster_half(peers, timed) : (gv_estimate){0};
    free(peers);
    for (size_t i = 0; i < count && timed > 1; i++) {
        gv_figure *own = like[i];
        if (!own->has_speed)
            continue;
        own->has_peers = own->bound != GV_BY_NEIGHBOURS;
        gv_contrast contrast = gv_contrast_of(gv_figure_estimate(own), reference, gv_figure_allowance(own));
        if (contrast.slower)
            gv_convict(suspects, GV_F_SPEED_BELOW_PEERS, own, usual,
                       "%.1f %s, %.0f%% slower than the faster half of %zu like cards", own->median,
                       own->unit, 100 * (1 - contrast.ratio), timed);
    }
}

typedef struct {
    const char *digest;
    size_t cards, votes, end;
} party;

/* Those from `first` on that have its digest. A card's other backend adds a vote. */
static party party_at(gv_figure **like, size_t first, size_t count)
{
    party found = {.digest = like[first]->digest, .end = first};
    for (; found.end < count && like[found.end]->digest == found.digest; found.end++) {
        const gv_figure *figure = like[found.end];
        found.cards += figure->passed;
        found.votes += figure->passed ? 1 + figure->echoed : 0;
    }
    return found;
}

/* In a tie both sides are suspect. */
static void judge_digests(gv_figure **like, size_t count)
{
    party best = {0}, second = {0};
    for (party next = {0}; next.end < count;) {
        next = party_at(like, next.end, count);
        if (next.votes > second.votes)
            second = next.votes > best.votes ? best : next;
        if (next.votes > best.votes)
            best = next;
    }
    for (size_t i = 0; i < count && second.votes; i++) {
        const party *rival = like[i]->digest == best.digest ? &second : &best;
        if (like[i]->passed && rival->votes == best.votes)
            gv_find(like[i]->findings, GV_F_DIGEST_DIFFERS, like[i]->device,
                    "%s: digest %s, where %zu like card(s) gave %s", gv_figure_title(like[i]).text,
                    like[i]->digest, rival->cards, rival->digest);
    }
}

void gv_judge_peers(gv_figure **figures, size_t count, json_t *suspects)
{
    qsort(figures, count, sizeof(gv_figure *), by_kind_and_digest);
    GV_RUNS(first, end, figures, count, by_kind) {
        judge_speeds(figures + first, end - first, suspects);
        judge_digests(figures + first, end - first);
    }
}
