/* `gpuvet run` */
#include "harness/cli/cli.h"
#include "harness/report/tables.h"
#include "harness/results/store.h"
#include "harness/run/run.h"
#include "harness/support/child.h"
#include "harness/support/files.h"

#include <signal.h>
#include <string.h>

enum {
    PROFILE,
    CONFIG,
    SET,
    BACKEND,
    WORKLOAD,
    DEVICE,
    EXPECT,
    BASELINE,
    LABEL,
    TIMEOUT,
    OUT,
    DUMP,
    ALLOW_CPU
};
static const gv_option options[] = {
    [PROFILE] = {"profile", "NAME", "quick (the default) or full"},
    [CONFIG] = {"config", "FILE", "an INI file of settings, applied after the profile"},
    [SET] = {"set", "KEY=VALUE", "one setting, such as lbm.size=128; may be repeated"},
    [BACKEND] = {"backend", "A,B", "cuda, opencl or both; one that is named must work"},
    [WORKLOAD] = {"workload", "A,B", "such as lbm,hiccups; the full profile runs them all"},
    [DEVICE] = {"device", "SELECTOR", "numbers, ids, PCI addresses or names from `gpuvet list`"},
    [EXPECT] = {"expect", "N", "fewer GPUs than this is `missing`"},
    [BASELINE] = {"baseline", "PATH", "earlier results, a file or a folder, to hold speeds against"},
    [LABEL] = {"label", "KEY=VALUE", "kept in the result file; may be repeated"},
    [TIMEOUT] = {"timeout", "SECONDS", "for each card and backend, start-up aside"},
    [OUT] = {"out", "DIR", "where the result file goes (default: results)"},
    [DUMP] = {"dump", "DIR", "save the inputs and outputs as NumPy files"},
    [ALLOW_CPU] = {"allow-cpu", NULL, "test the CPU where no GPU is present, granted or expected"},
};

static bool add_label(json_t *labels, const char *text, gv_error *error)
{
    char key[65];
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    if (!length || length >= sizeof key || text[length] != '=')
        return gv_refuse(
            error,
            "--label needs KEY=VALUE, with a key of up to 64 letters, digits, '_', '-' or '.', not '%.80s'",
            text);
    GV_SET(key, "%.*s", (int)length, text);
    if (strlen(text + length) > 1025 || json_object_set_new(labels, key, json_string(text + length + 1)) != 0)
        return gv_refuse(error, "the value of label '%s' must be UTF-8 text of at most 1024 bytes", key);
    return true;
}

static bool apply(gv_request *request, size_t option, const char *value, gv_error *error)
{
    static const char *const keys[GV_COUNT(options) + 1] = {
        [BACKEND] = "run.backends", [WORKLOAD] = "run.workloads", [TIMEOUT] = "run.timeout"};
    if (keys[option])
        return gv_settings_set(&request->settings, keys[option], value, error);
    if (option == SET)
        return gv_settings_assign(&request->settings, value, error);
    return option != LABEL || add_label(request->labels, value, error);
}

/* A repeated --workload or --device would silently drop the earlier ones. */
static bool refuse_repeats(const gv_arguments *arguments, gv_error *error)
{
    for (size_t i = 0; i < arguments->count; i++) {
        size_t option = arguments->given[i].option;
        if ((option == BACKEND || option == WORKLOAD || option == DEVICE) &&
            gv_given(arguments, option, NULL) != arguments->given[i].value)
            return gv_refuse(error, "give --%s once, with commas between its values", options[option].name);
    }
    return true;
}

static bool read_request(const gv_arguments *arguments, gv_request *request, gv_error *error)
{
    double expect = 0;
    if (!refuse_repeats(arguments, error) ||
        !gv_settings_init(&request->settings, gv_given(arguments, PROFILE, "quick"), error))
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == CONFIG &&
            !gv_settings_load(&request->settings, arguments->given[i].value, error))
            return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (!apply(request, arguments->given[i].option, arguments->given[i].value, error))
            return false;
    if (!gv_parse_number("--expect", gv_given(arguments, EXPECT, "0"), 0, GV_MAX_DEVICES, true, &expect,
                         error))
        return false;
    request->expect = (size_t)expect;
    request->selector = gv_given(arguments, DEVICE, NULL);
    request->dump = gv_given(arguments, DUMP, NULL);
    request->allow_cpu = gv_given(arguments, ALLOW_CPU, NULL);
    return gv_settings_validate(&request->settings, error);
}

static bool prepare(const char *option, const char *folder, gv_error *error)
{
    return !folder || gv_prepare_folder(folder, error) || gv_prefix_error(error, "--%s: ", option);
}

static gv_verdict run(const gv_arguments *arguments, gv_error *error)
{
    gv_pool baseline = gv_pool_new();
    gv_findings unread = {json_array(), &gv_schedulers[GV_NO_SCHEDULER], ""};
    const char *earlier = gv_given(arguments, BASELINE, NULL);
    gv_request request = {
        .labels = json_object(), .baseline = earlier ? &baseline : NULL, .earlier_findings = unread.list};
    const char *out = gv_given(arguments, OUT, "results");
    gv_verdict verdict = GV_OK;
    json_t *result = NULL;
    /* A closed pipe or a file size limit must be an error to report, not the end of the evidence. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gv_catch_interrupts();
    if (read_request(arguments, &request, error) &&
        (!earlier || gv_pool_load(&baseline, earlier, NULL, &unread, error)) && prepare("out", out, error) &&
        prepare("dump", request.dump, error))
        result = gv_run(&request, &verdict, error);
    json_decref(request.labels);
    json_decref(unread.list);
    gv_pool_release(&baseline);
    if (!result)
        return error->kind == GV_E_NO_MEMORY ? GV_EXIT_FAILURE : GV_EXIT_USAGE;

    char path[PATH_MAX] = "";
    bool saved = gv_save_result(result, out, path, error);
    if (arguments->json) {
        gv_write_json(result, stdout);
    } else {
        gv_print_result(result);
        if (saved)
            printf("Saved %s\n", path);
    }
    json_decref(result);
    return saved || verdict ? verdict : GV_EXIT_FAILURE;
}

const gv_command gv_run_command = {
    .name = "run",
    .summary = "Check and time every allocated device on every backend, and save a result file.",
    .example = "srun --gres=gpu:2 gpuvet run --label partition=v100",
    .options = options,
    .option_count = GV_COUNT(options),
    .run = run,
};
