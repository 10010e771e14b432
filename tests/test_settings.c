/* Config files as people save them, and the refusal of bad input. */
#include "tests/support.h"

static const char *const spellings[] = {
    "[lbm]\nsize = 48\ntau = 0.9\n[run]\nworkloads = lbm, fma\n",
    "\xEF\xBB\xBF[lbm]\r\nsize=48\r\ntau=0.9\r\n\r\n[run]\r\nworkloads=lbm,fma",
    "[lbm]\rsize = 48\rtau = 0.9\r[run]\rworkloads = fma lbm\r",
    "# mine\n[ LBM ]\n  Size = 48   # smaller\n\ttau: .9;why not\n[Run]\n  WORKLOADS = \"LBM, fma,\"\n",
    "[lbm]\nsize\xC2\xA0= 48\xC2\xA0\ntau = 0.9\n[run]\nworkloads = lbm, fma\n",
    "lbm.size = 4.8e1\n[run]\nlbm.tau = '0.90'\nworkloads = lbm,fma\n",
};

START_TEST(reads_every_spelling_alike)
{
    gv_settings settings;
    gv_error error = {0};
    write_file("site.ini", spellings[_i]);
    ck_assert_msg(gv_settings_init(&settings, "quick", &error) &&
                      gv_settings_load(&settings, "site.ini", &error),
                  "%s", error.text);
    ck_assert_double_eq(settings.tasks[gv_workload_index(&gv_lbm)].params[0], 48);
    ck_assert_double_eq(settings.tasks[gv_workload_index(&gv_lbm_fp64)].params[2], 0.9);
    for (size_t i = 0; i < GV_WORKLOAD_COUNT; i++)
        ck_assert(settings.workloads[i] == (gv_workloads[i] == &gv_lbm || gv_workloads[i] == &gv_fma));
}

static const struct {
    const char *config, *arguments, *message;
} refusals[] = {
    {"", "--set lbm.sise=64", "unknown key 'lbm.sise'; did you mean 'lbm.size'?"},
    {"", "--set lbm.size", "KEY=VALUE"},
    {"", "--set lbm.size=-4", "the nearest is 1"},
    {"", "--set lbm.size=1e30", "the nearest is 1536"},
    {"", "--set lbm.size=64.5", "whole number"},
    {"", "--set lbm.size=256.000", "no separators"},
    {"", "--set lbm.tau=0,8", "no comma"},
    {"", "--set lbm.tau=nan", "needs a number"},
    {"", "--set hiccups.peak=5", "must be larger than hiccups.peak"},
    {"", "--set lbm2d.force=0.01", "unstable"},
    {"", "--workload hicups", "did you mean 'hiccups'?"},
    {"", "--workload ,", "at least one workload"},
    {"", "--workload lbm --workload fma", "once, with commas"},
    {"", "--backend opengl", "did you mean 'opencl'?"},
    {"", "--profile quik", "did you mean 'quick'?"},
    {"", "--timeout 0", "the nearest is 0.1"},
    {"", "--expect many", "whole number"},
    {"", "--label =x", "KEY=VALUE"},
    {"", "--label k=\xff", "UTF-8"},
    {"", "--alow-cpu", "did you mean '--allow-cpu'?"},
    {"", "--out", "write it as --out DIR"},
    {"", "lbm", "'lbm' was not expected"},
    {"", "--out site.ini/results", "cannot write in 'site.ini/results': Not a directory"},
    {"", "--dump /proc/arrays", "--dump: cannot write"},
    {"", "--config absent.ini", "cannot read absent.ini"},
    {"", "--config .", "Is a directory"},
    {"", "--config /dev/zero", "larger than the limit"},
    {"[lbm]\r\n\r\nsize 64\r\nsteps = x\r\n", "--config site.ini", "site.ini line 3: expected"},
    {"[lbn]\n# why\nsize = 64\n", "--config site.ini",
     "site.ini line 3: unknown key 'lbn.size'; did you mean 'lbm.size'?"},
    {"[lbm]\nsize =\n", "--config site.ini", "line 2: lbm.size needs a whole number"},
};

START_TEST(refuses_bad_input_before_any_work)
{
    write_file("site.ini", refusals[_i].config);
    outcome result = gpuvet("run --json %s", refusals[_i].arguments);
    ck_assert_int_eq(result.status, 2);
    assert_contains(result.err, refusals[_i].message);
    ck_assert(!*result.out && !count_files("results/*"));
}

START_TEST(refuses_a_long_line_but_not_a_long_comment)
{
    write_file("site.ini", text("[lbm]\nsize = 8 # %0999d\nsteps = %0999d\n", 0, 1));
    assert_contains(gpuvet("run --config site.ini").err, "line 3: a line may have at most");
}

START_TEST(every_command_has_help_with_an_example)
{
    char line[256];
    size_t commands = 0;
    GV_EACH(line, strstr(gpuvet("--help").out, "Commands:\n"), "\n")
        if (gv_starts_with(line, "  ") && !strstr(line, "gpuvet")) {
            outcome help = gpuvet("%.*s --help", (int)strcspn(line + 2, " "), line + 2);
            ck_assert_int_eq(help.status, 0);
            assert_contains(help.out, "Example:");
            commands++;
        }
    ck_assert_uint_ge(commands, 2);
    assert_contains(gpuvet("lsit").err, "did you mean 'list'?");
}

SUITE(settings)
{
    ADD_EACH(reads_every_spelling_alike, spellings);
    ADD_EACH(refuses_bad_input_before_any_work, refusals);
    tcase_add_test(cases, refuses_a_long_line_but_not_a_long_comment);
    tcase_add_test(cases, every_command_has_help_with_an_example);
}
