#include "harness/fleet/groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const built_in[] = {"model", "backend", "node", "module", "driver", "partition"};

/* A label of the same name comes first. */
static const char *value_of(const gv_entry *entry, const char *by)
{
    const gv_source *source = entry->slot->source;
    const char *const values[GV_COUNT(built_in)] = {"",
                                                    entry->slot->figure->backend,
                                                    entry->card->node,
                                                    source->stack,
                                                    source->driver,
                                                    source->partition};
    const char *value =
        strcmp(by, "model") == 0 || strcmp(by, "backend") == 0 ? "" : gv_string(source->labels, by);
    for (size_t i = 0; i < GV_COUNT(built_in) && !*value; i++)
        if (strcmp(by, built_in[i]) == 0)
            value = values[i];
    return gv_intern(*value || strcmp(by, "model") == 0 ? value : "(none)");
}

bool gv_can_group_by(const gv_fleet *fleet, const char *by, gv_error *error)
{
    enum {
        LISTED = 24
    };
    const char *choices[LISTED], *key = NULL;
    const json_t *value = NULL;
    size_t count = 0;
    for (; count < GV_COUNT(built_in); count++)
        choices[count] = built_in[count];
    for (size_t i = 0; i < fleet->source_count; i++)
        json_object_foreach(fleet->sources[i]->labels, key, value) {
            size_t known = 0;
            while (known < count && strcmp(choices[known], key) != 0)
                known++;
            if (known == count && count < LISTED)
                choices[count++] = key;
            if (strcmp(key, by) == 0)
                return true;
        }
    int index = gv_choose("label", by, choices, count, error);
    return index >= 0 &&
           (strcmp(by, choices[index]) == 0 || gv_refuse(error, "write it as --by %s", choices[index]));
}

typedef struct {
    gv_entry entry;
    const gv_figure *figure;
    const char *backend, *value;
    size_t workload;
    const char *shared_params;
} member;

static int by_title(const void *one, const void *other)
{
    const member *a = one, *b = other;
    const char *const keys[][2] = {{a->figure->name, b->figure->name}, {a->backend, b->backend}};
    return a->workload != b->workload ? (a->workload > b->workload ? 1 : -1)
                                      : gv_order_by(keys, GV_COUNT(keys));
}

static int by_row(const member *a, const member *b)
{
    const char *const keys[][2] = {{a->figure->params, b->figure->params}};
    int order = by_title(a, b);
    return order ? order : gv_order_by(keys, GV_COUNT(keys));
}

static int by_group(const void *one, const void *other)
{
    const member *a = one, *b = other;
    const char *const keys[][2] = {{a->figure->model, b->figure->model}, {a->value, b->value}};
    int order = by_row(a, b);
    return order ? order : gv_order_by(keys, GV_COUNT(keys));
}

static int by_group_and_speed(const void *one, const void *other)
{
    double a = ((const member *)one)->figure->reading.speed,
           b = ((const member *)other)->figure->reading.speed;
    int order = by_group(one, other);
    return order ? order : (a > b) - (a < b);
}

/* In the order in which they run. */
static size_t workload_of(const gv_figure *figure)
{
    size_t i = 0, length = strcspn(figure->name, " ");
    while (i < GV_WORKLOAD_COUNT &&
           !(strncmp(gv_workloads[i]->name, figure->name, length) == 0 && !gv_workloads[i]->name[length]))
        i++;
    return i;
}

static double quantile(const gv_group_of_cards *group, double share)
{
    double place = share * (double)(group->entry_count - 1),
           below = group->entries[(size_t)place].slot->figure->median;
    return below +
           (place - floor(place)) * (group->entries[(size_t)ceil(place)].slot->figure->median - below);
}

static int by_address(const void *a, const void *b)
{
    uintptr_t x = *(const uintptr_t *)a, y = *(const uintptr_t *)b;
    return (x > y) - (x < y);
}

static void summarise(gv_group_of_cards *group)
{
    static const double sigmas_between_quartiles = 1.349;
    uintptr_t *cards = gv_zeroed(group->entry_count, sizeof *cards);
    for (size_t i = 0; i < group->entry_count; i++)
        cards[i] = (uintptr_t)group->entries[i].card;
    qsort(cards, group->entry_count, sizeof *cards, by_address);
    GV_RUNS(first, end, cards, group->entry_count, by_address)
        group->cards++;
    free(cards);
    group->median = quantile(group, 0.5);
    group->low = fmin(quantile(group, 0), quantile(group, 1));
    group->high = fmax(quantile(group, 0), quantile(group, 1));
    group->spread =
        fabs(quantile(group, 0.75) - quantile(group, 0.25)) / sigmas_between_quartiles / group->median;
}

static void set_ratios(gv_grouping *grouping)
{
    gv_group_of_cards *groups = grouping->groups;
    for (size_t i = 0, first = 0; i < grouping->count; i++) {
        first = groups[i].row == i || groups[i].like->model != groups[first].like->model ? i : first;
        bool alone = first == i && (i + 1 == grouping->count || groups[i + 1].row != groups[i].row ||
                                    groups[i + 1].like->model != groups[i].like->model);
        groups[i].against = alone ? groups[i].row : first;
        groups[i].ratio =
            pow(groups[i].median / groups[groups[i].against].median, groups[i].like->is_latency ? -1 : 1);
    }
}

static void note_shared_params(member *members, size_t count)
{
    const char *shared = members->figure->params;
    for (size_t i = 1; i < count; i++) {
        if (members[i].figure->params == members[i - 1].figure->params)
            continue;
        gv_name kept = {""};
        char word[sizeof kept.text];
        GV_EACH(word, shared, " ")
            if (gv_has_word(members[i].figure->params, word))
                GV_APPEND(kept.text, "%s ", word);
        shared = gv_intern(kept.text);
    }
    GV_ALL(member, each, members, count)
        each->shared_params = shared;
}

gv_grouping gv_group_by(const gv_fleet *fleet, const char *by)
{
    size_t all = 0, count = 0, row = 0;
    gv_grouping grouping = {by, gv_fleet_entries(fleet, &all), NULL, 0};
    member *members = gv_zeroed(all, sizeof *members);
    GV_ALL(gv_entry, entry, grouping.entries, all) {
        const gv_figure *figure = entry->slot->figure;
        if (figure->has_speed)
            members[count++] = (member){*entry, figure, strcmp(by, "backend") == 0 ? "" : figure->backend,
                                        value_of(entry, by), .workload = workload_of(figure)};
    }
    qsort(members, count, sizeof *members, by_group_and_speed);
    for (size_t i = 0; i < count; i++)
        grouping.entries[i] = members[i].entry;
    GV_RUNS(first, end, members, count, by_title)
        note_shared_params(members + first, end - first);
    GV_RUNS(first, end, members, count, by_group) {
        row = first && by_row(&members[first - 1], &members[first]) == 0 ? row : grouping.count;
        gv_group_of_cards *group = GV_PUSH(grouping.groups, grouping.count);
        *group = (gv_group_of_cards){members[first].figure,
                                     gv_model_label(fleet, members[first].figure->model),
                                     members[first].value,
                                     grouping.entries + first,
                                     end - first,
                                     .row = row,
                                     .shared_params = members[first].shared_params};
        summarise(group);
    }
    free(members);
    set_ratios(&grouping);
    return grouping;
}

void gv_grouping_release(gv_grouping *grouping)
{
    free(grouping->entries);
    free(grouping->groups);
    *grouping = (gv_grouping){0};
}

bool gv_grouping_splits_models(const gv_grouping *grouping)
{
    for (size_t i = 1; i < grouping->count; i++)
        if (grouping->groups[i].row != i &&
            grouping->groups[i].like->model == grouping->groups[i - 1].like->model)
            return true;
    return false;
}

gv_name gv_row_title(const gv_grouping *grouping, const gv_group_of_cards *group)
{
    gv_name title;
    char word[sizeof title.text];
    const char *before = " (";
    GV_SET(title.text, "%s",
           strcmp(grouping->by, "backend") == 0 ? group->like->name : gv_figure_title(group->like).text);
    GV_EACH(word, group->like->params, " ")
        if (!gv_has_word(group->shared_params, word)) {
            GV_APPEND(title.text, "%s%s", before, word);
            before = " ";
        }
    GV_APPEND(title.text, "%s", before[1] ? "" : ")");
    return title;
}

gv_name gv_group_title(const gv_grouping *grouping, const gv_group_of_cards *group)
{
    gv_name title;
    GV_SET(title.text, "%s%s%s", group->model, strcmp(grouping->by, "model") == 0 ? "" : ", ", group->value);
    return title;
}

json_t *gv_tally_stacks(const gv_fleet *fleet)
{
    json_t *known = json_object(), *rows = json_array();
    for (size_t i = 0; i < fleet->subject_count; i++) {
        const gv_subject *card = fleet->subjects[i];
        GV_ALL(gv_track, track, card->tracks, card->kind == GV_CARD ? card->track_count : 0) {
            const char *model = gv_model_label(fleet, card->model);
            json_t *row = gv_member(gv_member(known, model, json_object), track->latest->stack, json_object);
            gv_verdict worst = gv_max(track->verdict, gv_verdict_named(gv_string(row, "verdict")));
            json_object_update_new(row, json_pack("{ss ss si si ss}", "model", model, "stack",
                                                  track->latest->stack, "cards", gv_count(row, "cards") + 1,
                                                  "passed", gv_count(row, "passed") + !track->verdict,
                                                  "verdict", gv_verdict_name(worst)));
        }
    }
    const char *model = NULL, *stack = NULL;
    json_t *stacks = NULL, *row = NULL;
    json_object_foreach(known, model, stacks)
        json_object_foreach(stacks, stack, row)
            json_array_append(rows, row);
    json_decref(known);
    return rows;
}
