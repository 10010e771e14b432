/* A job's script: directives, then variables, then job.sh. Names go in only as quoted words. */
#include "backends/cuda/toolkit.h"
#include "harness/support/command.h"
#include "harness/sweep/sweep.h"

#include <ctype.h>
#include <string.h>

extern const char gv_text_job[];

enum {
    MIB_PER_CARD = 1024
};

gv_name gv_job_name(const json_t *plan, const json_t *job)
{
    gv_name name;
    GV_SET(name.text, "gpuvet-%s-%s", gv_string(plan, "id"), gv_string(job, "name"));
    return name;
}

void gv_job_file(const gv_sweep *sweep, const json_t *job, const char *ending, char path[PATH_MAX])
{
    /* A network file system shows the files of one folder in order, so the mark lies beside the results. */
    gv_format(path, PATH_MAX, "%s/%s%s.%s", sweep->folder, strcmp(ending, "ended") == 0 ? "." : "jobs/",
              gv_string(job, "name"), ending);
}

/* In a directive, a backslash makes sbatch take the next character as it is. */
static void put_escaped(const char *text, FILE *to)
{
    for (; *text; text++) {
        if (strchr(" \"'#\\", *text))
            putc('\\', to);
        putc(iscntrl((unsigned char)*text) ? '?' : *text, to);
    }
}

static void put_directive(const char *option, const char *value, FILE *to)
{
    if (!*value)
        return;
    fprintf(to, "#SBATCH --%s=", option);
    put_escaped(value, to);
    putc('\n', to);
}

static bool site_sets(const json_t *plan, const char *option)
{
    size_t i = 0;
    const json_t *word = NULL;
    json_array_foreach(json_object_get(plan, "site"), i, word)
        if (gv_starts_with(json_string_value(word), option))
            return true;
    return false;
}

static void put_slurm_header(const json_t *plan, const json_t *job, FILE *to)
{
    const json_t *exclude = json_object_get(job, "exclude"), *name = NULL;
    unsigned gpus = gv_count(job, "gpus"), memory = MIB_PER_CARD * (gpus + 1);
    size_t i = 0;
    gv_name gres;
    GV_SET(gres.text, "gpu:%s%s%u", gv_string(job, "type"), *gv_string(job, "type") ? ":" : "", gpus);
    put_directive("job-name", gv_job_name(plan, job).text, to);
    put_directive("partition", gv_string(job, "partition"), to);
    put_directive("gres", gres.text, to);
    put_directive("nodelist", gv_string(job, "node"), to);
    json_array_foreach(exclude, i, name) {
        fputs(i ? "," : "#SBATCH --exclude=", to);
        put_escaped(json_string_value(name), to);
    }
    fprintf(to, "%s#SBATCH --nodes=1\n#SBATCH --time=%u\n", exclude ? "\n" : "", gv_count(plan, "minutes"));
    /* Workers that share a core hold up each other's launches. */
    if (gpus > 1 && gv_count(job, "cpus") >= gpus && !site_sets(plan, "--cpus-per-gpu"))
        fprintf(to, "#SBATCH --cpus-per-task=%u\n", gpus);
    /* A site that does not schedule memory gives its nodes 1 MB. */
    if (gv_count(job, "memory") >= 2 * memory && !site_sets(plan, "--mem"))
        fprintf(to, "#SBATCH --mem=%uM\n", memory);
    fputs("#SBATCH --no-requeue\n#SBATCH --output=/dev/null\n", to);
}

static void put_pbs_header(const json_t *plan, const json_t *job, FILE *to)
{
    bool torque = gv_sweep_scheduler(plan) == GV_TORQUE;
    const char *node = gv_string(job, "node");
    char property[256];
    unsigned minutes = gv_count(plan, "minutes"), gpus = gv_count(job, "gpus");
    fputs("#PBS -N gpuvet\n", to);
    if (*gv_string(job, "partition"))
        fprintf(to, "#PBS -q %s\n", gv_string(job, "partition"));
    if (torque)
        fprintf(to, "#PBS -l nodes=%s:ppn=%u:gpus=%u", *node ? node : "1", gpus, gpus);
    else
        fprintf(to, "#PBS -l select=1:ncpus=%u:ngpus=%u:mem=%umb%s%s", gpus, gpus, MIB_PER_CARD * (gpus + 1),
                *node ? ":host=" : "", node);
    GV_EACH(property, gv_string(job, "property"), "&:")
        fprintf(to, ":%s%s", property, torque || strchr(property, '=') ? "" : "=True");
    fprintf(to,
            "\n#PBS -l walltime=%02u:%02u:00\n#PBS -S /bin/bash\n#PBS -V\n#PBS -r n\n#PBS -j oe\n#PBS -o "
            "/dev/null\n",
            minutes / 60, minutes % 60);
}

static void put_words(const char *separator, const json_t *words, FILE *to)
{
    size_t i = 0;
    const json_t *word = NULL;
    json_array_foreach(words, i, word) {
        fputs(separator, to);
        gv_write_word(json_string_value(word), to);
    }
}

static void put_variable(const char *name, const char *value, FILE *to)
{
    fprintf(to, "%s=", name);
    gv_write_word(value, to);
    putc('\n', to);
}

static void put_options(const gv_sweep *sweep, const json_t *job, FILE *to)
{
    const char *const labels[][2] = {
        {"sweep", gv_string(sweep->plan, "id")},
        {"sweep_job", gv_string(job, "name")},
        {"partition", gv_string(job, "partition")},
        {"type", *gv_string(job, "type") ? gv_string(job, "type") : gv_string(job, "property")}};
    fputs("options=(\n    --out ", to);
    gv_write_word(sweep->folder, to);
    fprintf(to, "\n    --expect %u", gv_count(job, "gpus"));
    for (size_t i = 0; i < GV_COUNT(labels); i++) {
        gv_name label;
        GV_SET(label.text, "--label=%s=%s", labels[i][0], labels[i][1]);
        if (*labels[i][1]) {
            fputs("\n    ", to);
            gv_write_word(label.text, to);
        }
    }
    put_words("\n    ", json_object_get(sweep->plan, "run"), to);
    fputs("\n)\n", to);
}

void gv_write_job_script(const void *submission, FILE *to)
{
    const gv_sweep *sweep = ((const gv_submission *)submission)->sweep;
    const json_t *job = ((const gv_submission *)submission)->job, *plan = sweep->plan;
    bool slurm = gv_sweep_scheduler(plan) == GV_SLURM;
    char path[PATH_MAX];
    fputs("#!/bin/bash\n", to);
    (slurm ? put_slurm_header : put_pbs_header)(plan, job, to);
    fprintf(to, "\n# Written by gpuvet sweep, for:  %s", slurm ? "sbatch" : "qsub");
    put_words(" ", json_object_get(plan, "site"), to);
    fprintf(to, " %s.sh\n", gv_string(job, "name"));
    put_variable("gpuvet", gv_string(plan, "gpuvet"), to);
    gv_job_file(sweep, job, "log", path);
    put_variable("log", path, to);
    gv_job_file(sweep, job, "ended", path);
    put_variable("ended", path, to);
    put_options(sweep, job, to);
    fputs("stacks=(", to);
    put_words(" ", json_object_get(plan, "stacks"), to);
    fprintf(to, " )\nhomes=(%s)\nstopped=\n\n%s", GV_TOOLKIT_HOMES, gv_text_job);
}
