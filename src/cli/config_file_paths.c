/* Settings that name a file. */
#include <errno.h>
#include <unistd.h>

#include "cli/config_file.h"
#include "cli/file.h"

const char *config_file_path(const struct config_file *file, const char *path)
{
    const char *own = file->path, *slash = strrchr(own, '/');

    if (path[0] == '/')
        return path;
    if (slash == NULL)
        return arena_format(file->arena, "./%s", path);
    return arena_format(file->arena, "%.*s/%s", (int)(slash - own), own, path);
}

const char *section_path(const struct section *section, const char *key)
{
    const struct setting *setting = section_get(section, key);

    if (setting == NULL)
        return NULL;

    const char *path = config_file_path(section->file, setting->text);
    if (access(path, R_OK) != 0)
        setting_fail(setting, "cannot read that file: %s", strerror(errno));
    return path;
}

const char *setting_secret(const struct setting *setting)
{
    const struct config_file *file = setting->section->file;
    struct buffer content = {0};
    struct error why;
    const char *secret = NULL;

    if (file_read(config_file_path(file, setting->text), SECRET_LENGTH_MAX, &content, &why)) {
        const char *text = buffer_text(&content);
        size_t length = strcspn(text, "\r\n");

        if (length > 0 && length + strspn(text + length, "\r\n") == content.size)
            secret = (const char *)arena_copy(file->arena, bytes_of(text, length)).data;
        else
            setting_fail(setting, "the file must hold one line, the secret itself");
    } else {
        setting_fail(setting, "cannot read that file: %s", why.text);
    }
    buffer_clear(&content);
    return secret;
}

const char *section_password(const struct section *section)
{
    const struct setting *file = section_get(section, "password_file");
    const char *password = section_text(section, "password", NULL);

    if (file != NULL && password != NULL)
        setting_fail(file, "password is set too; keep one of them");
    return file != NULL && password == NULL ? setting_secret(file) : password;
}

void section_credentials(const struct section *section, const char **user, const char **password)
{
    *user = section_text(section, "user", NULL);
    *password = section_password(section);
    if ((*user == NULL) != (*password == NULL))
        section_fail(section, "give both user and password, or neither");
}
