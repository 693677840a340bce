#include "cli/help.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/table.h"

static size_t name_length(const struct usage *usage)
{
    return strcspn(usage->synopsis, " ");
}

void help_print_text(const struct usage *usage, const struct flag *const *flags)
{
    struct table table = {0};

    (void)printf("Usage: kvit %s\n\n%s\n", usage->synopsis, usage->summary);
    if (*flags != NULL)
        (void)puts("\nOptions:");
    for (const struct flag *flag; (flag = *flags++) != NULL;) {
        table_format(&table, "  --%s %s", flag->name, flag->value_name ? flag->value_name : "");
        table_add(&table, flag->help);
        table_end_row(&table);
    }
    table_print(&table);
    (void)printf("\nExample:\n  %s\n", usage->example);
}

/* roff would turn these into typographer's marks, which a shell does not take. */
static void put_roff(const char *text, size_t length)
{
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];

        if (byte < COUNT_OF(escapes) && escapes[byte] != NULL)
            (void)fputs(escapes[byte], stdout);
        else
            (void)putchar(byte);
    }
}

/* With `is_prose`, an indented line stands as it is and the rest flow; else each starts anew. */
static void put_lines(const char *text, bool is_prose)
{
    while (*text != '\0') {
        bool is_listed = is_prose && *text == ' ';

        text += is_prose ? 0 : strspn(text, " ");
        size_t length = strcspn(text, "\n");

        (void)fputs(is_listed ? ".nf\n\\&" : "\\&", stdout);
        put_roff(text, length);
        (void)puts(is_listed ? "\n.fi" : is_prose ? "" : "\n.br");
        text += length + (text[length] == '\n');
    }
}

void help_print_manual(const struct usage *usage, const struct flag *const *flags)
{
    (void)fputs(".SS kvit ", stdout);
    put_roff(usage->synopsis, name_length(usage));
    (void)fputs("\n.ft B\nkvit\n", stdout);
    put_lines(usage->synopsis, false);
    (void)puts(".ft R\n.PP");
    put_lines(usage->summary, true);
    for (const struct flag *flag; (flag = *flags++) != NULL;) {
        (void)fputs(".TP\n\\fB\\-\\-", stdout);
        put_roff(flag->name, strlen(flag->name));
        (void)printf("\\fR \\fI%s\\fR\n", flag->value_name ? flag->value_name : "");
        put_lines(flag->help, true);
    }
    (void)puts(".TP\nExample:");
    put_lines(usage->example, false);
}

/* The words of a synopsis that are typed as they stand are those in small letters. */
static void print_literals(const struct usage *usage)
{
    for (const char *at = usage->synopsis; *at != '\0'; at += *at != '\0') {
        size_t length = strcspn(at, " \n[]|");
        bool is_name = length == name_length(usage) && memcmp(at, usage->synopsis, length) == 0;

        if (islower((unsigned char)*at) && !is_name && strstr(at, "kvit ") != at)
            (void)printf("%.*s\n", (int)length, at);
        at += length;
    }
}

void help_print_words(const struct usage *usage, const struct flag *const *flags)
{
    print_literals(usage);
    for (const struct flag *flag; (flag = *flags++) != NULL;)
        (void)printf("--%s\t%s\n", flag->name, flag->help);
    (void)puts("--help\tshow the options and an example");
}
