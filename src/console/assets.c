/* The files of web/, which the build lists in CONSOLE_FILES. */
#include "api/problem.h"
#include "console/private.h"

/* A name and a text for each, and then an empty name. */
__asm__(".pushsection .rodata\n"
        "console_files:\n"
        ".irp name, " CONSOLE_FILES "\n"
        ".asciz \"\\name\"\n"
        ".incbin \"console/web/\\name\"\n"
        ".byte 0\n"
        ".endr\n"
        ".byte 0\n"
        ".popsection");
extern const char console_files[];

/* Trusted types, with no policy allowed, make the browser refuse any text that is used as HTML. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'";

static const struct {
    const char *ending, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".json", "application/json; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const char *type_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_equal(strrchr(name, '.'), types[i].ending))
            return types[i].type;
    return "text/plain; charset=utf-8";
}

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

/* The page has one address, since all its links are relative to that. */
static bool is_at(const char *name, const char *path)
{
    static const char folder[] = "/console/";

    if (text_equal(name, "index.html"))
        return text_equal(path, "/");
    return strncmp(path, folder, strlen(folder)) == 0 && text_equal(name, path + strlen(folder));
}

void assets_serve(const struct call *call)
{
    struct http_request *request = call->request;
    const char *name = console_files;

    while (*name != '\0' && !is_at(name, http_path(request)))
        name = next_text(next_text(name));
    if (*name == '\0') {
        problem_say(request, PROBLEM_NOT_FOUND, "There is no such path.");
        return;
    }
    http_add_header(request, "Content-Security-Policy", policy);
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    http_add_header(request, "Referrer-Policy", "same-origin");
    http_add_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    http_add_header(request, "Cache-Control", "no-cache");
    http_reply(request, 200, type_of(name), bytes_of_text(next_text(name)));
}
