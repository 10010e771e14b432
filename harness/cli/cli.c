#include "harness/cli/cli.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

enum {
    FIRST_VALUE = 256
};
static const gv_option common[] = {{"json", NULL, "print one JSON document instead of text"},
                                   {"help", NULL, "show this help"}};

static const gv_option *option_at(const gv_command *command, size_t index)
{
    return index < command->option_count ? &command->options[index] : &common[index - command->option_count];
}

static const char *program_of(const gv_command *command)
{
    return gv_starts_with(command->name, "gpuvet") ? "" : "gpuvet ";
}

static void print_help(const gv_command *command)
{
    printf("Usage: %s%s [OPTIONS]%s%s\n\n%s\n\nOptions:\n", program_of(command), command->name,
           command->operands ? " " : "", command->operands ? command->operands : "", command->summary);
    for (size_t i = 0; i < command->option_count + GV_COUNT(common); i++) {
        const gv_option *option = option_at(command, i);
        char usage[48];
        GV_SET(usage, "--%s %s", option->name, option->argument ? option->argument : "");
        printf("  %-22s %s\n", usage, option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static gv_verdict refuse_option(const gv_command *command, const char *typed, gv_error *error)
{
    char spelled[GV_MAX_OPTIONS][32], word[64];
    const char *names[GV_MAX_OPTIONS];
    size_t count = command->option_count + GV_COUNT(common);
    for (size_t i = 0; i < count; i++) {
        GV_SET(spelled[i], "--%s", option_at(command, i)->name);
        names[i] = spelled[i];
    }
    GV_SET(word, "%.*s", (int)strcspn(typed, "="), typed);
    int index = gv_choose("option", word, names, count, error);
    if (index >= 0) {
        const char *argument = option_at(command, (size_t)index)->argument;
        gv_refuse(error, "write it as %s%s%s", names[index], argument ? " " : ", with no value",
                  argument ? argument : "");
    }
    return GV_EXIT_USAGE;
}

static int argument_kind(const gv_option *option)
{
    return !option->argument ? no_argument : *option->argument == '[' ? optional_argument : required_argument;
}

gv_verdict gv_invoke(const gv_command *command, int argc, char **argv, gv_error *error)
{
    struct option table[GV_MAX_OPTIONS + 1] = {{0}};
    for (size_t i = 0; i < command->option_count + GV_COUNT(common); i++)
        table[i] = (struct option){option_at(command, i)->name, argument_kind(option_at(command, i)), NULL,
                                   FIRST_VALUE + (int)i};
    gv_arguments arguments = {0};
    opterr = 0;
    for (int value; (value = getopt_long(argc, argv, command->passes_on ? "+h" : "h", table, NULL)) != -1;) {
        size_t index = (size_t)(value - FIRST_VALUE);
        const char letter[] = {'-', (char)optopt, '\0'};
        if (value == '?')
            return refuse_option(command, optopt && optopt < FIRST_VALUE ? letter : argv[optind - 1], error);
        if (value == 'h' || index == command->option_count + 1) {
            print_help(command);
            return GV_OK;
        }
        if (arguments.count == GV_MAX_GIVEN) {
            gv_refuse(error, "at most %d options can be given", GV_MAX_GIVEN);
            return GV_EXIT_USAGE;
        }
        arguments.json |= index == command->option_count;
        if (!optarg && table[index].has_arg && optind < argc && isdigit((unsigned char)*argv[optind]))
            optarg = argv[optind++];
        arguments.given[arguments.count++] = (gv_given_option){table[index].name, optarg ? optarg : ""};
    }
    arguments.operands = argv + optind;
    if (!command->operands && optind < argc) {
        gv_refuse(error, "'%.80s' was not expected; see `%s%s --help`", argv[optind], program_of(command),
                  command->name);
        return GV_EXIT_USAGE;
    }
    return command->run(&arguments, error);
}

const char *gv_given(const gv_arguments *arguments, const char *option, const char *otherwise)
{
    for (size_t i = arguments->count; i-- > 0;)
        if (strcmp(arguments->given[i].name, option) == 0)
            return arguments->given[i].value;
    return otherwise;
}

bool gv_given_once(const gv_arguments *arguments, const char *options, gv_error *error)
{
    GV_ALL(const gv_given_option, option, &arguments->given[0], arguments->count)
        if (gv_has_word(options, option->name) && gv_given(arguments, option->name, NULL) != option->value)
            return gv_refuse(error, "give --%s once, with commas between its values", option->name);
    return true;
}

int gv_exit_status(gv_verdict status, gv_error *error)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == GV_OK) {
        gv_refuse(error, "cannot write to standard output");
        status = GV_EXIT_FAILURE;
    }
    if (error->kind)
        fprintf(stderr, "gpuvet: %s\n", error->text);
    return (int)status;
}
