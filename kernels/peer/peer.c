/* `peer`: copies into this card from each card that it can reach directly. The speed is the slowest link's.
 */
#include "kernels/check.h"
#include "kernels/pattern.h"

#include <math.h>

static const gv_key keys[] = {{"mib", 32, 1, 256, true}};

/* The output has a slot for each source. */
typedef struct {
    size_t count, bytes;
    gv_device *sources[GV_MAX_DEVICES];
    void *buffers[GV_MAX_DEVICES];
} links;

static uint32_t first_word(const gv_job *job, size_t slot)
{
    return job->task.seed + (uint32_t)slot;
}

static void setup(gv_job *job)
{
    links *self = job->state = gv_job_alloc(job, 1, sizeof *self);
    uint32_t *pattern = gv_job_alloc(job, gv_needs_mib(&job->task).total, 1);
    if (!self || !pattern)
        return;
    self->bytes = gv_needs_mib(&job->task).total;
    for (size_t i = 0; i < job->task.peer_count; i++) {
        gv_device *source = &job->task.peers[i];
        if (source == job->device || !gv_device_reach(job->device, source))
            continue;
        gv_fill_pattern(pattern, self->bytes / 4, first_word(job, self->count));
        self->sources[self->count] = source;
        self->buffers[self->count] = gv_device_alloc(source, self->bytes);
        gv_device_write(source, self->buffers[self->count++], 0, self->bytes, pattern);
        gv_device_finish(source);
        if (!gv_ok(source))
            gv_fail(&job->device->error, GV_E_UNSUPPORTED, "", 0, "another card failed: %.300s",
                    source->error.text);
    }
    if (!self->count)
        gv_fail(&job->device->error, GV_E_UNSUPPORTED, "", 0, "the card has no direct access to another");
    gv_job_build(job, "", false, self->count * self->bytes);
}

static double sample(gv_job *job)
{
    const links *self = job->state;
    double longest = 0;
    gv_poison(job);
    for (size_t slot = 0; slot < self->count; slot++) {
        gv_device_timer_start(job->device);
        gv_device_fetch(job->device, job->output, slot * self->bytes, self->bytes, self->sources[slot],
                        self->buffers[slot]);
        longest = fmax(longest, gv_device_timer_stop(job->device));
    }
    return 1e-9 * (double)self->bytes / longest;
}

static void check_row(gv_job *job, size_t offset, const void *row)
{
    const links *self = job->state;
    gv_check_pattern_row(job, offset, row, offset % self->bytes, first_word(job, offset / self->bytes));
    /* Cards reach different numbers of others, and the digest must not depend on that. */
    if (offset == 0)
        gv_digest(job, row, GV_PATTERN_ROW_BYTES);
}

static void check(gv_job *job)
{
    gv_scan(job, 0, job->output_bytes / GV_PATTERN_ROW_BYTES, GV_PATTERN_ROW_BYTES, check_row);
}

static void locate(const gv_job *job, size_t offset, char place[GV_PLACE_SIZE])
{
    const links *self = job->state;
    gv_format(place, GV_PLACE_SIZE, "word %zu from %s", offset % self->bytes / 4,
              self->sources[offset / self->bytes]->info.id);
}

const gv_workload gv_peer = {
    .name = "peer",
    .unit = "GB/s",
    .revision = 1,
    .bound = GV_BY_NEIGHBOURS,
    .section = "peer",
    .keys = keys,
    .key_count = GV_COUNT(keys),
    .needs = gv_needs_mib,
    .setup = setup,
    .sample = sample,
    .check = check,
    .locate = locate,
};
