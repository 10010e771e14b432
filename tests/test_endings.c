/* However a run ends, what was measured is kept, and nothing is left behind. */
#include "tests/support.h"

#include <glob.h>
#include <signal.h>

/* Starts a run that measures lbm and then hangs in hiccups. Returns once it hangs. */
static pid_t start_stuck_run(pid_t *worker)
{
    simulate("[card0]\n" V100 "fault = hang\nat = hiccups\n");
    pid_t pid = start(BUILD_DIR "/gpuvet", "run --json --workload lbm,hiccups " TINY, "stuck");
    while (access("node.ini.struck", F_OK) != 0 || !strchr(read_file("node.ini.struck"), '\n'))
        usleep(20000);
    *worker = (pid_t)strtol(strchr(read_file("node.ini.struck"), ' '), NULL, 10);
    return pid;
}

static bool alive(pid_t pid)
{
    const char *state = strrchr(read_file(text("/proc/%d/stat", (int)pid)), ')');
    return state && state[2] != 'Z';
}

static size_t whole_results(void)
{
    glob_t found;
    size_t count = glob("results/*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        json_t *result = json_load_file(found.gl_pathv[i], 0, NULL);
        ck_assert_msg(json_is_array(at(result, "devices")), "%s is damaged", found.gl_pathv[i]);
        json_decref(result);
    }
    globfree(&found);
    ck_assert_uint_eq(count_files("results/.[!.]*"), 0);
    return count;
}

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

START_TEST(a_stop_signal_saves_what_was_measured)
{
    pid_t worker = 0;
    signal(stop_signals[_i], SIG_DFL);
    pid_t pid = start_stuck_run(&worker);
    kill(worker, stop_signals[_i]); /* a scheduler signals every process of the job */
    kill(pid, stop_signals[_i]);
    outcome result = finish(pid, "stuck");
    assert_fault(result, 9, "run.interrupted");
    ck_assert(json_is_false(at(result.json, "complete")) && !alive(worker));
    ck_assert_str_eq(string_at(result.json, "devices.0.verdict"), "untested");
    ck_assert_str_eq(string_at(result.json, "devices.0.measurements.0.check"), "passed");
    ck_assert_uint_eq(whole_results(), 1);
}

START_TEST(a_signal_during_start_up_blames_nothing)
{
    simulate("[card0]\n" V100 "fault = hang\nat = cuInit\n");
    pid_t pid = start(BUILD_DIR "/gpuvet", "run --json", "stuck");
    while (access("node.ini.struck", F_OK) != 0)
        usleep(20000);
    kill(pid, SIGTERM);
    assert_fault(finish(pid, "stuck"), 9, "run.interrupted");
}

START_TEST(sigkill_takes_the_workers_and_harms_no_result)
{
    simulate("[card0]\n" V100);
    assert_fault(gpuvet("run --json --workload lbm " TINY), 0, NULL);
    pid_t worker = 0, pid = start_stuck_run(&worker);
    kill(pid, SIGKILL);
    finish(pid, "stuck");
    while (alive(worker))
        usleep(20000);
    ck_assert_uint_eq(whole_results(), 1);
}

/* A limit on file size fails a write part-way, as a full disk does, and needs no root. */
START_TEST(a_full_disk_leaves_no_half_file)
{
    simulate("[card0]\n" V100);
    assert_fault(gpuvet("run --json --workload lbm --backend cuda " TINY), 0, NULL);
    unlink("node.ini.calls");
    ck_assert_int_eq(symlink("/dev/null", "node.ini.calls"), 0);
    const char *limited = "--fsize=1024 " BUILD_DIR "/gpuvet run --workload lbm --backend cuda " TINY;
    pid_t saving = start("prlimit", limited, "saving");
    pid_t dumping = start("prlimit", text("%s --dump arrays", limited), "dumping");

    outcome result = finish(saving, "saving");
    ck_assert_int_eq(result.status, 1);
    assert_contains(result.err, "cannot save the result in 'results'");
    assert_contains(result.out, "passed");
    result = finish(dumping, "dumping");
    ck_assert_int_eq(result.status, 9);
    assert_contains(result.out, "cannot write arrays/");
    ck_assert_uint_eq(count_files("arrays/*/cuda/lbm/*"), 1); /* only the velocities fit */
    ck_assert_uint_eq(whole_results(), 1);
}

START_TEST(two_hundred_runs_share_a_folder)
{
    enum {
        RUNS = 200
    };
    pid_t pids[RUNS];
    simulate("[card0]\n" V100 "lost = 1\n"); /* the quickest way to a result */
    for (int i = 0; i < RUNS; i++)
        pids[i] = start(BUILD_DIR "/gpuvet", "run --set run.driver_timeout=110", text("run%d", i));
    for (int i = 0; i < RUNS; i++)
        ck_assert_int_eq(finish(pids[i], text("run%d", i)).status, 13);
    ck_assert_uint_eq(whole_results(), RUNS);
}

SUITE(endings)
{
    ADD_EACH(a_stop_signal_saves_what_was_measured, stop_signals);
    tcase_add_test(cases, a_signal_during_start_up_blames_nothing);
    tcase_add_test(cases, sigkill_takes_the_workers_and_harms_no_result);
    tcase_add_test(cases, a_full_disk_leaves_no_half_file);
    tcase_add_test(cases, two_hundred_runs_share_a_folder);
}
