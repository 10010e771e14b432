#include "harness/report/terminal.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

void gv_say(FILE *to, const char *format, ...)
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

gv_cell gv_capitals(const char *text)
{
    gv_cell upper;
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
    gv_say(stdout, "%s  %s", gv_capitals(gv_string(document, "verdict")).text, sentence);
}

void gv_print_message(FILE *to, const json_t *finding)
{
    bool fault = gv_is(finding, "severity", "fault");
    gv_say(to, "%s  %s  [%s]", gv_capitals(gv_string(finding, fault ? "verdict" : "severity")).text,
           gv_string(finding, "message"), gv_string(finding, "code"));
}

void gv_print_evidence(FILE *to, const json_t *finding)
{
    size_t i = 0;
    const json_t *line = NULL;
    json_array_foreach(json_object_get(finding, "evidence"), i, line)
        gv_say(to, "  %s   %s", i ? "    " : "seen", json_is_string(line) ? json_string_value(line) : "");
    gv_say(to, "  fix    %s", gv_string(finding, "fix"));
    gv_say(to, " ");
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
    gv_print_message(to, finding);
    json_array_foreach(findings, i, other)
        if (!json_object_get(document, "devices") && *gv_string(other, "device") && alike(other, finding))
            gv_say(to, "  on     %s", gv_string(other, "device"));
    json_array_foreach(findings, i, other)
        json_array_foreach(json_object_get(document, "devices"), d, device)
            if (alike(other, finding) && gv_is(other, "device", gv_string(device, "id")))
                gv_say(to, "  on     device %.0f, %s, %s", gv_number(device, "index"),
                       gv_string(device, "name"), gv_string(device, "id"));
    gv_print_evidence(to, finding);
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
