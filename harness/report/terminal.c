#include "harness/report/terminal.h"
#include "backends/backend.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

static void say_to(FILE *to, const char *format, ...) GV_PRINTF(2);
#define say(...) say_to(stdout, __VA_ARGS__)

/* Prints one line. Text from drivers and users cannot start another or steer the terminal. */
static void say_to(FILE *to, const char *format, ...)
{
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    size_t length = 0;
    for (size_t i = 0; line[i]; i++) {
        line[i] = iscntrl((unsigned char)line[i]) ? ' ' : line[i];
        length = line[i] == ' ' ? length : i + 1;
    }
    fprintf(to, "%.*s\n", (int)length, line);
}

typedef struct {
    char text[16];
} word;

static word capitals(const char *text)
{
    word upper;
    GV_SET(upper.text, "%s", text);
    for (char *c = upper.text; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

void gv_print_headline(const json_t *document, const char *format, ...)
{
    char sentence[512];
    va_list values;
    va_start(values, format);
    vsnprintf(sentence, sizeof sentence, format, values);
    va_end(values);
    say("%s  %s", capitals(gv_string(document, "verdict")).text, sentence);
}

static bool alike(const json_t *a, const json_t *b)
{
    return gv_is(a, "code", gv_string(b, "code")) && gv_is(a, "fix", gv_string(b, "fix")) &&
           json_equal(json_object_get(a, "evidence"), json_object_get(b, "evidence"));
}

static void print_finding(FILE *to, const json_t *document, size_t index)
{
    const json_t *findings = json_object_get(document, "findings"),
                 *finding = json_array_get(findings, index);
    const json_t *other = NULL, *device = NULL;
    size_t i = 0, d = 0;
    json_array_foreach(findings, i, other)
        if (i < index && alike(other, finding))
            return;
    bool fault = gv_is(finding, "severity", "fault");
    say_to(to, "%s  %s  [%s]", capitals(gv_string(finding, fault ? "verdict" : "severity")).text,
           gv_string(finding, "message"), gv_string(finding, "code"));
    json_array_foreach(findings, i, other)
        json_array_foreach(json_object_get(document, "devices"), d, device)
            if (alike(other, finding) && gv_is(other, "device", gv_string(device, "id")))
                say_to(to, "  on     device %.0f, %s, %s", gv_number(device, "index"),
                       gv_string(device, "name"), gv_string(device, "id"));
    json_array_foreach(json_object_get(finding, "evidence"), i, other)
        say_to(to, "  %s   %s", i ? "    " : "seen", json_string_value(other));
    say_to(to, "  fix    %s", gv_string(finding, "fix"));
    say_to(to, " ");
}

void gv_print_findings(FILE *to, const json_t *document)
{
    static const char *const severities[] = {"fault", "warning", "note"};
    for (size_t s = 0; s < GV_COUNT(severities); s++) {
        size_t i = 0;
        const json_t *finding = NULL;
        json_array_foreach(json_object_get(document, "findings"), i, finding)
            if (gv_is(finding, "severity", severities[s]))
                print_finding(to, document, i);
    }
}

static word figure(const json_t *object, const char *key, double scale, int decimals)
{
    word cell = {"-"};
    if (gv_number(object, key) > 0)
        GV_SET(cell.text, "%.*f", decimals, gv_number(object, key) * scale);
    return cell;
}

void gv_print_devices(const json_t *document)
{
    const json_t *devices = json_object_get(document, "devices"), *device = NULL;
    size_t d = 0;
    int width = (int)strlen("name");
    json_array_foreach(devices, d, device)
        width = (int)gv_max((size_t)width, strlen(gv_string(device, "name")));
#define ROW "%2s  %-*s  %-4s  %-7s  %-11s  %4s  %5s  %7s  %7s  %8s  %9s  %-12s  %s"
    if (json_array_size(devices))
        say(ROW, "#", width, "name", "kind", "granted", "backends", "arch", "units", "mem GiB", "mem MHz",
            "bus bits", "peak GB/s", "pci", "id");
    json_array_foreach(devices, d, device) {
        char backends[32] = "", index[8];
        gv_join(backends, sizeof backends, json_object_get(device, "backends"), ",");
        GV_SET(index, "%.0f", gv_number(device, "index"));
        const char *pci = gv_string(device, "pci");
        say(ROW, index, width, gv_string(device, "name"), gv_string(device, "kind"),
            gv_is(device, "kind", "cpu")                       ? "-"
            : json_is_true(json_object_get(device, "granted")) ? "yes"
                                                               : "no",
            *backends ? backends : "-", figure(device, "arch", 0.1, 1).text,
            figure(device, "units", 1, 0).text, figure(device, "memory", 0x1p-30, 1).text,
            figure(device, "memory_khz", 1e-3, 0).text, figure(device, "bus_bits", 1, 0).text,
            figure(device, "peak_gb_s", 1, 0).text, *pci ? pci : "-", gv_string(device, "id"));
    }
    const json_t *cards = json_object_get(document, "cards"), *granted = json_object_get(cards, "granted");
    word count = {"not stated"};
    if (json_is_integer(granted))
        GV_SET(count.text, "%.0f", json_number_value(granted));
    if (cards)
        say("NVIDIA cards: granted %s; visible to CUDA %.0f; known to the driver %.0f; on the PCI bus %.0f",
            count.text, gv_number(cards, "visible"), gv_number(cards, "driver"), gv_number(cards, "pci"));
    if (cards)
        say(" ");
}

void gv_print_inspection(const json_t *document)
{
    static const char *const kinds[][2] = {
        {"cubin", "native"}, {"ptx", "PTX"}, {"relocatable_ptx", "PTX to relink"}};
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(document, "files"), i, entry) {
        say("%s", gv_string(entry, "path"));
        for (size_t k = 0; k < GV_COUNT(kinds); k++) {
            char targets[512] = "";
            gv_join(targets, sizeof targets, json_object_get(entry, kinds[k][0]), " ");
            if (*targets)
                say("  %-6s %s", kinds[k][1], targets);
        }
        say(" ");
    }
    gv_print_findings(stdout, document);
    json_array_foreach(json_object_get(document, "targets"), i, entry)
        if (!gv_is(entry, "runs", "unknown"))
            say("Capability %s%s%s: %s", figure(entry, "arch", 0.1, 1).text,
                *gv_string(entry, "name") ? ", " : "", gv_string(entry, "name"),
                gv_is(entry, "runs", "native") ? "runs natively"
                : gv_is(entry, "runs", "jit")  ? "runs after JIT"
                                               : "does not run");
}

static const json_t *find_entry(const json_t *device, const char *list, const char *workload,
                                const char *backend)
{
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(device, list), i, entry)
        if ((!workload || gv_is(entry, "workload", workload)) &&
            (!backend || gv_is(entry, "backend", backend)))
            return entry;
    return NULL;
}

static void print_figures(const json_t *device)
{
    const json_t *measurement = NULL;
    size_t m = 0;
    char line[256] = "";
    for (size_t b = 0; b < GV_BACKEND_COUNT; b++)
        if (find_entry(device, "measurements", NULL, gv_backends[b]->name))
            GV_APPEND(line, "  %10s  %-6s  %-16s", gv_backends[b]->title, "check", "digest");
    if (*line)
        say("  %-10s  %-8s%s", "workload", "unit", line);
    json_array_foreach(json_object_get(device, "measurements"), m, measurement) {
        const char *workload = gv_string(measurement, "workload");
        if (find_entry(device, "measurements", workload, NULL) != measurement)
            continue;
        *line = '\0';
        for (size_t b = 0; b < GV_BACKEND_COUNT; b++) {
            const json_t *cell = find_entry(device, "measurements", workload, gv_backends[b]->name);
            if (find_entry(device, "measurements", NULL, gv_backends[b]->name))
                GV_APPEND(line, "  %10s  %-6s  %-16s", figure(cell, "median", 1, 1).text,
                          gv_is(cell, "check", "failed") ? "WRONG" : gv_string(cell, "check"),
                          gv_string(cell, "digest"));
        }
        say("  %-10s  %-8s%s", workload, gv_string(measurement, "unit"), line);
    }
}

static void print_seconds(const json_t *device, const gv_backend *backend)
{
    static const char *const phases[] = {"compile", "transfer", "kernel", "check"};
    char line[256] = "";
    for (size_t p = 0; p < GV_COUNT(phases); p++) {
        double total = 0;
        size_t m = 0;
        const json_t *measurement = NULL;
        json_array_foreach(json_object_get(device, "measurements"), m, measurement)
            if (gv_is(measurement, "backend", backend->name))
                total += gv_number(json_object_get(measurement, "seconds"), phases[p]);
        GV_APPEND(line, ", %s %.2f", phases[p], total);
    }
    if (find_entry(device, "measurements", NULL, backend->name))
        say("  %s seconds: start-up %.2f%s", backend->title,
            gv_number(json_object_get(device, "startup_seconds"), backend->name), line);
}

static void print_skips(const json_t *device)
{
    const json_t *skips = json_object_get(device, "skipped"), *skip = NULL;
    size_t i = 0;
    char names[128] = "";
    json_array_foreach(skips, i, skip) {
        const json_t *next = json_array_get(skips, i + 1);
        GV_APPEND(names, "%s%s", *names ? ", " : "", gv_string(skip, "workload"));
        if (gv_is(next, "backend", gv_string(skip, "backend")) &&
            gv_is(next, "reason", gv_string(skip, "reason")))
            continue;
        say("  skipped on %s: %s (%.160s)", gv_string(skip, "backend"), names, gv_string(skip, "reason"));
        *names = '\0';
    }
}

void gv_print_result(const json_t *result)
{
    const json_t *devices = json_object_get(result, "devices"), *device = NULL;
    size_t d = 0, passed = 0, count = json_array_size(devices);
    json_array_foreach(devices, d, device) {
        say("Device %.0f  %s  %s  %s", gv_number(device, "index"), gv_string(device, "name"),
            gv_string(device, "id"), capitals(gv_string(device, "verdict")).text);
        print_figures(device);
        for (size_t b = 0; b < GV_BACKEND_COUNT; b++)
            print_seconds(device, gv_backends[b]);
        print_skips(device);
        say(" ");
        passed += gv_is(device, "verdict", "ok");
    }
    gv_print_findings(stdout, result);
    const char *cut = json_is_true(json_object_get(result, "complete")) ? "" : " The run is incomplete.";
    if (!count)
        gv_print_headline(result, "Nothing was tested on %s.%s", gv_string(result, "host"), cut);
    else if (gv_is(json_array_get(devices, 0), "kind", "cpu"))
        gv_print_headline(
            result,
            "No GPU on %s, so the CPU was tested: %zu of %zu CPU device(s) passed; speed not judged.%s",
            gv_string(result, "host"), passed, count, cut);
    else
        gv_print_headline(result, "%zu of %zu GPU(s) tested on %s passed; speed not judged.%s", passed, count,
                          gv_string(result, "host"), cut);
}
