#include "cli/usage.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/print.h"

enum { FLAGS_MAX = 32, FIRST_FLAG = 256 };

struct flags {
    const struct flag *at[FLAGS_MAX + 1];
    struct option options[FLAGS_MAX + 2];
    int times[FLAGS_MAX];
    int count;
};

void usage_fail(const char *command, const char *format, ...)
{
    struct error error;
    va_list list;

    va_start(list, format);
    (void)vsnprintf(error.text, sizeof error.text, format, list);
    va_end(list);
    (void)print_failure("%s; see `kvit %s --help`", error.text, command);
    exit(EXIT_USAGE);
}

int64_t usage_number(const char *command, const char *flag, const char *text, int64_t least,
                     int64_t most, int64_t fallback)
{
    if (text != NULL && text[0] != '\0' && !text_to_integer(text, least, most, &fallback))
        usage_fail(command, "--%s takes a whole number from %" PRId64 " to %" PRId64, flag, least,
                   most);
    return fallback;
}

int64_t usage_day(const char *command, const char *flag, const char *text, int64_t fallback)
{
    int64_t seconds = 0;

    if (text == NULL)
        return fallback;
    if (!calendar_parse(text, strchr(text, '.') != NULL ? "%d.%m.%Y" : "%Y-%m-%d", &seconds) ||
        seconds < 0)
        usage_fail(command, "--%s takes a day, like 2027-01-31", flag);
    return seconds;
}

static int argument_kind(const struct flag *flag)
{
    if (flag->value_name == NULL)
        return no_argument;
    return flag->value_name[0] == '[' ? optional_argument : required_argument;
}

static void gather(struct flags *flags, const struct flag *table)
{
    for (; table != NULL && table->name != NULL; table++, flags->count++) {
        CHECK(flags->count < FLAGS_MAX);
        flags->at[flags->count] = table;
        flags->options[flags->count] =
            (struct option){table->name, argument_kind(table), NULL, FIRST_FLAG + flags->count};
    }
}

_Noreturn static void show_help(const struct usage *usage, const struct flags *flags,
                                const char *command, const char *form)
{
    if (form == NULL)
        help_print_text(usage, flags->at);
    else if (text_equal(form, "manual"))
        help_print_manual(usage, flags->at);
    else if (text_equal(form, "words"))
        help_print_words(usage, flags->at);
    else
        usage_fail(command, "--help takes no value, or else manual or words");
    exit(EXIT_SUCCESS);
}

static void take_value(struct flags *flags, int index, int argc, char **argv)
{
    const struct flag *flag = flags->at[index];
    int64_t number;

    if (flags->times[index] > 0 && !flag->repeats)
        usage_fail(argv[0], "--%s is given twice", flag->name);
    if (optarg != NULL && optarg[0] == '\0')
        usage_fail(argv[0], "--%s is empty", flag->name);
    if (flag->number != NULL)
        *flag->number = usage_number(argv[0], flag->name, optarg, 0, INT64_MAX, 0);
    else if (optarg != NULL)
        flag->value[flags->times[index]] = optarg;
    else if (argument_kind(flag) == optional_argument && optind < argc &&
             text_to_integer(argv[optind], 0, INT64_MAX, &number))
        *flag->value = argv[optind++];
    else
        *flag->value = "";
    flags->times[index]++;
}

static void take_operand(const struct usage *usage, const char *command, const char *text)
{
    for (size_t i = 0; usage->operand != NULL && i <= usage->more_operands; i++) {
        if (usage->operand[i] == NULL) {
            usage->operand[i] = text;
            return;
        }
    }
    usage_fail(command, "\"%s\" is one argument too many", text);
}

void usage_parse(const struct usage *usage, int argc, char **argv)
{
    struct flags flags = {0};

    gather(&flags, usage->flags);
    gather(&flags, usage->more_flags);
    flags.options[flags.count] = (struct option){"help", optional_argument, NULL, 'h'};

    /* "-" hands over operands in their place, and ":" leaves the messages to us. */
    for (int found; (found = getopt_long(argc, argv, "-:h", flags.options, NULL)) != -1;) {
        const char *word = argv[optind - 1];

        if (found >= FIRST_FLAG)
            take_value(&flags, found - FIRST_FLAG, argc, argv);
        else if (found == 1)
            take_operand(usage, argv[0], optarg);
        else if (found == 'h')
            show_help(usage, &flags, argv[0], optarg);
        else if (optopt >= FIRST_FLAG)
            usage_fail(argv[0], "--%s %s", flags.at[optopt - FIRST_FLAG]->name,
                       found == ':' ? "needs a value" : "takes no value");
        else if (optopt != 0)
            usage_fail(argv[0], "there is no option -%c; options start with two dashes", optopt);
        else
            usage_fail(argv[0], "there is no option %.*s", (int)strcspn(word, "="), word);
    }
    for (; optind < argc; optind++)
        take_operand(usage, argv[0], argv[optind]);
}
