#include "cli/config_screen.h"

#include <ctype.h>
#include <stdlib.h>

struct screen {
    char *at;
    int line;
    struct error *error;
};

static bool looks_at(const struct screen *screen, const char *text)
{
    return strncmp(screen->at, text, strlen(text)) == 0;
}

static void blank(struct screen *screen, const char *end)
{
    for (; screen->at < end; screen->at++) {
        if (*screen->at == '\n')
            screen->line++;
        else
            *screen->at = ' ';
    }
}

static bool blank_block_comment(struct screen *screen)
{
    const char *end = strstr(screen->at + 2, "*/");

    if (end == NULL)
        return FAIL(screen->error, "this comment is never closed");
    blank(screen, end + 2);
    return true;
}

/* ${NAME} or ${NAME:-default} */
static bool take_variable(struct screen *screen)
{
    char name[128];
    const char *start = screen->at + 2;

    for (screen->at += 2; isalnum((unsigned char)*screen->at) || *screen->at == '_';)
        screen->at++;
    TEXT_FORMAT(name, "%.*s", (int)(screen->at - start), start);

    bool has_default = looks_at(screen, ":-");
    if (has_default)
        screen->at += strcspn(screen->at, "}\"\n");
    if (name[0] == '\0' || *screen->at++ != '}')
        return FAIL(screen->error, "write a variable as ${NAME}, or a plain dollar sign as \\$");
    if (!has_default && getenv(name) == NULL)
        return FAIL(screen->error, "the environment variable %s is not set", name);
    return true;
}

static bool take_string(struct screen *screen)
{
    char quote = *screen->at++;

    while (*screen->at != quote) {
        struct bytes rest = bytes_of(screen->at, strnlen(screen->at, 4));

        if (rest.size == 0 || *screen->at == '\n')
            return FAIL(screen->error, "the closing %c is missing on this line", quote);
        if (looks_at(screen, "${")) {
            if (quote != '"')
                return FAIL(screen->error, "a variable is read only in double quotes");
            if (!take_variable(screen))
                return false;
        } else if (*screen->at == '\\') {
            char next = screen->at[1];

            if (next != '\\' && next != quote && (next != '$' || quote != '"'))
                return FAIL(screen->error, "write a backslash as \\\\");
            screen->at += 2;
        } else if (text_take_character(&rest) < 0) {
            return FAIL(screen->error, "the text is not UTF-8; save the file as UTF-8");
        } else {
            screen->at = (char *)rest.data;
        }
    }
    screen->at++;
    return true;
}

static bool take_word(struct screen *screen)
{
    while (isalnum((unsigned char)*screen->at) ||
           (*screen->at != '\0' && strchr("_-.:/@[]", *screen->at) != NULL))
        screen->at++;
    if (strchr(" \t\n={},\"'", *screen->at) != NULL || looks_at(screen, "+="))
        return true;
    if (*screen->at == ';')
        return FAIL(screen->error, "remove the semicolon; a comment starts with #");
    return FAIL(screen->error, "an unexpected character outside quotes; put text in straight "
                               "double quotes, and use plain spaces");
}

static void unify_line_ends(char *text)
{
    for (char *at = strchr(text, '\r'); at != NULL; at = strchr(at, '\r'))
        *at = at[1] == '\n' ? ' ' : '\n';
}

static bool take_all(struct screen *screen)
{
    int depth = 0, opened_line = 0;
    bool fine = true;

    while (fine && *screen->at != '\0') {
        char next = *screen->at;

        if (next == '#' || looks_at(screen, "//")) {
            blank(screen, strchrnul(screen->at, '\n'));
        } else if (looks_at(screen, "/*")) {
            fine = blank_block_comment(screen);
        } else if (next == '"' || next == '\'') {
            fine = take_string(screen);
        } else if (looks_at(screen, "${")) {
            fine = take_variable(screen);
        } else if (strchr(" \t\n={},", next) != NULL || looks_at(screen, "+=")) {
            if (next == '{' && depth == 0)
                opened_line = screen->line;
            depth += (next == '{') - (next == '}');
            screen->line += next == '\n';
            screen->at++;
        } else {
            fine = take_word(screen);
        }
    }
    if (!fine || depth <= 0)
        return fine;
    screen->line = opened_line;
    return FAIL(screen->error, "this { is never closed; is the file cut short?");
}

bool config_screen(char *text, int *line, struct error *error)
{
    struct screen screen = {text, 1, error};

    unify_line_ends(text);
    bool fine = take_all(&screen);
    *line = screen.line;
    return fine;
}
