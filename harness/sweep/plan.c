/* Which jobs a sweep needs: a pure function of the cluster's description. */
#include "harness/sweep/sweep.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

gv_scheduler_id gv_sweep_scheduler(const json_t *plan)
{
    return gv_scheduler_named(gv_string(plan, "scheduler"));
}

void gv_set_state(json_t *job, const char *state, const char *detail)
{
    if (!gv_is(job, "state", state))
        json_object_set_new(job, "since", json_integer(time(NULL)));
    json_object_update_new(job, json_pack("{ss so}", "state", state, "detail", gv_json_text(detail)));
}

void gv_arm_job(const json_t *plan, json_t *job)
{
    const json_t *name = NULL;
    const char *why = "";
    size_t i = 0;
    json_array_foreach(json_object_get(job, "nodes"), i, name) {
        why = gv_string(json_object_get(json_object_get(plan, "nodes"), json_string_value(name)), "down");
        if (!*why)
            break;
    }
    json_object_del(job, "id");
    gv_set_state(job, *why ? "down" : "waiting", why);
}

static bool is_listed(const char *list, const char *word)
{
    char item[256];
    GV_EACH(item, list, ", ")
        if (strcasecmp(item, word) == 0)
            return true;
    return !list;
}

/* Whether a node has all of "a&b". */
static bool has_all(const json_t *node, const char *features)
{
    char feature[256];
    GV_EACH(feature, features, "&:")
        if (!gv_lists(json_object_get(node, "features"), feature))
            return false;
    return true;
}

static bool has_any(const json_t *node, const char *constraints)
{
    char features[512];
    GV_EACH(features, constraints, ",| ")
        if (has_all(node, features))
            return true;
    return !constraints;
}

typedef struct {
    json_t *plan, *jobs;
    const json_t *cluster;
    const gv_scope *scope;
    bool slurm, each_node;
    json_t *sizes; /* partition -> its number of nodes */
    json_t *kinds; /* what makes nodes alike -> their job */
} planner;

/* In the order to try them: as named, else the smallest first, which is the most particular. */
static json_t *partitions_for(const planner *self, const json_t *node, const char *member)
{
    const json_t *own = json_object_get(node, member), *item = NULL;
    json_t *chosen = json_array();
    char name[256];
    size_t i = 0;
    GV_EACH(name, self->scope->partitions, ", ")
        if (gv_lists(own, name) || (!self->slurm && !own)) /* PBS ties few nodes to a queue */
            gv_add_distinct(chosen, name);
    json_array_foreach(self->scope->partitions ? NULL : own, i, item) {
        size_t at = 0;
        while (at < json_array_size(chosen) &&
               gv_count(self->sizes, json_string_value(json_array_get(chosen, at))) <=
                   gv_count(self->sizes, json_string_value(item)))
            at++;
        json_array_insert(chosen, at, (json_t *)item);
    }
    return chosen;
}

static json_t *add_job(planner *self, const char *place, const char *kind, json_t *partitions)
{
    char name[96];
    GV_SET(name, "%zu-%.40s%s%.40s", json_array_size(self->jobs) + 1, *place ? place : "default",
           *kind ? "-" : "", kind);
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) || *c == '-' ? *c : '_');
    json_t *job = json_pack("{ss sO s[]}", "name", name, "partitions", partitions, "nodes");
    json_array_append_new(self->jobs, job);
    return job;
}

/* A job must fit the least of its nodes. */
static void add_to_job(const planner *self, json_t *job, const char *name, const json_t *node, size_t cards)
{
    bool first = !json_array_size(json_object_get(job, "nodes"));
    size_t gpus = gv_min(gv_min(cards, GV_MAX_DEVICES),
                         first ? (self->scope->gpus ? self->scope->gpus : cards) : gv_count(job, "gpus"));
    size_t cpus = gv_min(gv_count(node, "cpus"), first ? SIZE_MAX : gv_count(job, "cpus"));
    size_t memory = gv_min(gv_count(node, "memory"), first ? SIZE_MAX : gv_count(job, "memory"));
    json_object_update_new(job, json_pack("{sI sI sI}", "gpus", (json_int_t)gpus, "memory",
                                          (json_int_t)memory, "cpus", (json_int_t)cpus));
    json_array_append_new(json_object_get(job, "nodes"), json_string(name));
}

/* Features count too, because untyped GPUs, or one type, may stand for several models. */
static void place_cards(planner *self, const char *name, const json_t *node, const char *type, size_t cards,
                        json_t *partitions)
{
    const char *home = json_array_size(partitions) ? json_string_value(json_array_get(partitions, 0)) : "";
    char kind[2048];
    GV_SET(kind, "%s|%s|%s|", self->each_node ? name : "", home, type);
    gv_join(kind, sizeof kind, json_object_get(node, "features"), ",");
    json_t *job = json_object_get(self->kinds, kind);
    if (!job) {
        job = add_job(self, self->each_node ? name : home, type, partitions);
        json_object_set_nocheck(self->kinds, kind, job);
        json_object_set_new(job, "type", json_string(type));
        json_object_set_new(job, "node", self->each_node ? json_string(name) : NULL);
    }
    add_to_job(self, job, name, node, cards);
}

static void take_node(planner *self, const char *name, const json_t *node)
{
    const gv_scope *scope = self->scope;
    json_t *any = partitions_for(self, node, "partitions"),
           *open = partitions_for(self, node, self->slurm ? "open" : "partitions");
    bool chosen = (json_array_size(any) || !scope->partitions) &&
                  (!scope->nodes || gv_lists(scope->nodes, name)) && has_any(node, scope->constraints);
    const char *type = NULL;
    const json_t *offer = NULL;
    json_object_foreach(chosen ? json_object_get(node, "gpus") : NULL, type, offer) {
        if (!gv_count(offer, "most") || !is_listed(scope->types, type))
            continue;
        json_t *entry = gv_member(json_object_get(self->plan, "nodes"), name, json_object);
        json_object_set_new(entry, "cards", json_integer(gv_count(entry, "cards") + gv_count(offer, "most")));
        json_object_set(entry, "down", json_object_get(node, "down"));
        if (self->slurm && !json_array_size(open))
            json_object_set_new(entry, "down", json_string("its partition is not up"));
        if (self->slurm || self->each_node)
            place_cards(self, name, node, type, gv_count(offer, "most"), json_array_size(open) ? open : any);
    }
    json_decref(any);
    json_decref(open);
}

/* Slurm cannot be asked for any one of some nodes, only kept off the others. */
static void exclude_others(const planner *self, json_t *job)
{
    const char *name = NULL, *type = gv_string(job, "type");
    const json_t *node = NULL, *item = NULL;
    json_t *own = json_object();
    size_t i = 0;
    json_array_foreach(json_object_get(job, "nodes"), i, item)
        json_object_set_new(own, json_string_value(item), json_true());
    json_object_foreach((json_t *)self->cluster, name, node) {
        const json_t *gpus = json_object_get(node, "gpus");
        bool reachable = false;
        json_array_foreach(json_object_get(job, "partitions"), i, item)
            reachable |= gv_lists(json_object_get(node, "partitions"), json_string_value(item));
        if (reachable && !json_object_get(own, name) &&
            (*type ? json_object_get(gpus, type) != NULL : json_object_size(gpus) > 0))
            json_array_append_new(gv_member(job, "exclude", json_array), json_string(name));
    }
    json_decref(own);
}

/* PBS has no GPU types, so a job stands for a queue and a property. */
static void add_queue_job(planner *self, const char *queue, const char *property)
{
    json_t *queues = *queue ? json_pack("[s]", queue) : json_array();
    json_t *job = add_job(self, queue, property, queues), *entry = NULL;
    const char *name = NULL;
    json_decref(queues);
    json_object_update_new(job,
                           json_pack("{ss sI}", "property", property, "gpus", (json_int_t)self->scope->gpus));
    json_object_foreach(json_object_get(self->plan, "nodes"), name, entry) {
        const json_t *node = json_object_get(self->cluster, name),
                     *tied = json_object_get(node, "partitions");
        if (has_all(node, property) && (!*queue || !tied || gv_lists(tied, queue)))
            add_to_job(self, job, name, node, gv_count(entry, "cards"));
    }
    if (!gv_count(job, "gpus"))
        json_object_set_new(job, "gpus", json_integer(1));
}

static void add_queue_jobs(planner *self)
{
    char queue[256] = "", property[512] = "";
    const char *queues = self->scope->partitions;
    gv_next_item(&queues, ", ", queue, sizeof queue);
    do {
        const char *properties = self->scope->constraints;
        gv_next_item(&properties, ",| ", property, sizeof property);
        do
            add_queue_job(self, queue, property);
        while (gv_next_item(&properties, ",| ", property, sizeof property));
    } while (gv_next_item(&queues, ", ", queue, sizeof queue));
}

/* A name that matches nothing is a typing error, which must not shrink the sweep unnoticed. */
static bool all_known(const char *what, const char *list, const char *separators, const json_t *known,
                      bool exactly, gv_error *error)
{
    char item[256], choices[300] = "";
    const char *name = NULL;
    const json_t *value = NULL;
    GV_EACH(item, list, separators) {
        bool found = false;
        json_object_foreach((json_t *)known, name, value) {
            found |= (exactly ? strcmp : strcasecmp)(name, item) == 0;
            GV_APPEND(choices, "%s%s", *choices && *name ? ", " : "", name);
        }
        if (!found)
            return gv_refuse(error, "no node with GPUs has the %s '%.80s'; they have %s", what, item,
                             *choices ? choices : "none");
        *choices = '\0';
    }
    return true;
}

static bool survey(planner *self, gv_error *error)
{
    const gv_scope *scope = self->scope;
    json_t *types = json_object(), *features = json_object(), *node = NULL, *item = NULL;
    const char *name = NULL;
    size_t i = 0;
    json_object_foreach((json_t *)self->cluster, name, node) {
        if (!json_object_size(json_object_get(node, "gpus")))
            continue;
        json_object_update(types, json_object_get(node, "gpus"));
        json_array_foreach(json_object_get(node, "features"), i, item)
            json_object_set(features, json_string_value(item), item);
        json_array_foreach(json_object_get(node, "partitions"), i, item)
            json_object_set_new(self->sizes, json_string_value(item),
                                json_integer(gv_count(self->sizes, json_string_value(item)) + 1));
    }
    json_array_foreach(scope->nodes, i, item)
        if (!json_object_size(
                json_object_get(json_object_get(self->cluster, json_string_value(item)), "gpus")))
            gv_refuse(error, "the scheduler knows no node '%.80s' with GPUs", json_string_value(item));
    if (self->slurm && all_known("partition", scope->partitions, ", ", self->sizes, true, error))
        all_known("GPU type", scope->types, ", ", types, false, error);
    if (self->slurm || self->each_node)
        all_known("feature", scope->constraints, ",|&: ", features, true, error);
    json_decref(types);
    json_decref(features);
    return !error->kind;
}

/* PBS's directives have no quoting to speak of. */
static bool suits_pbs(const json_t *job, gv_error *error)
{
    const json_t *queue = NULL;
    size_t i = 0;
    const char *odd = *gv_string(job, "node") && !gv_is_plain(gv_string(job, "node"), "")
                          ? gv_string(job, "node")
                      : *gv_string(job, "property") && !gv_is_plain(gv_string(job, "property"), "=&:")
                          ? gv_string(job, "property")
                          : NULL;
    json_array_foreach(json_object_get(job, "partitions"), i, queue)
        odd = gv_is_plain(json_string_value(queue), "@") ? odd : json_string_value(queue);
    return !odd || gv_refuse(error, "'%.80s' cannot be the name of a queue, node or property", odd);
}

bool gv_plan_jobs(json_t *plan, const json_t *cluster, const gv_scope *scope, gv_error *error)
{
    planner self = {plan,
                    gv_member(plan, "jobs", json_array),
                    cluster,
                    scope,
                    gv_sweep_scheduler(plan) == GV_SLURM,
                    json_is_true(json_object_get(plan, "each_node")),
                    json_object(),
                    json_object()};
    const char *name = NULL;
    json_t *item = NULL;
    size_t i = 0;
    gv_member(plan, "nodes", json_object);
    if (survey(&self, error)) {
        json_object_foreach((json_t *)cluster, name, item)
            take_node(&self, name, item);
        if (!self.slurm && !self.each_node)
            add_queue_jobs(&self);
    }
    json_array_foreach(self.jobs, i, item) {
        if (self.slurm && !self.each_node)
            exclude_others(&self, item);
        if (self.slurm || suits_pbs(item, error))
            gv_arm_job(plan, item);
    }
    json_decref(self.sizes);
    json_decref(self.kinds);
    if (!json_array_size(self.jobs))
        gv_refuse(error, "no node has GPUs%s",
                  scope->partitions || scope->types || scope->constraints || scope->nodes
                      ? " and meets all of the choices"
                      : "");
    return !error->kind;
}
