#include "cli/config_device.h"

#include "base/calendar.h"

static const char *const protocol_keys[] = {"user", "ca_file", "link", "quiet_ms", "vat_codes"};

static bool takes(const struct driver *driver, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(driver->keys); i++)
        if (text_equal(driver->keys[i], key))
            return true;
    return false;
}

/* A key that the driver would ignore is a mistake. */
static void check_keys(const struct section *section, const struct driver *driver)
{
    for (size_t i = 0; i < COUNT_OF(protocol_keys); i++) {
        const struct setting *setting = section_list(section, protocol_keys[i]);

        if (setting != NULL && !takes(driver, protocol_keys[i]))
            setting_fail(setting, "the %s driver has no such setting; remove it", driver->name);
    }
}

/* With commas between; NULL for none. */
static const char *read_joined(const struct section *section, const char *key)
{
    const struct setting *entry = section_list(section, key);
    struct buffer joined = {0};

    for (; entry != NULL; entry = entry->next)
        buffer_format(&joined, "%s%s", entry->text, entry->next != NULL ? "," : "");

    const char *text =
        joined.size == 0 ? NULL : arena_copy_text(section->file->arena, buffer_text(&joined));
    buffer_clear(&joined);
    return text;
}

static void read_settings(const struct section *section, struct device_settings *device)
{
    const char *trace_file = section_text(section, "trace_file", NULL);

    device->ca_file = section_path(section, "ca_file");
    device->timeout_ms = section_number(section, "timeout_ms", 10, HOUR_MS, 30000);
    device->trace_file = trace_file == NULL ? NULL : config_file_path(section->file, trace_file);
    device->link_layer = section_number(section, "link", 1, 2, 1);
    device->quiet_ms = section_number(section, "quiet_ms", 10, HOUR_MS, 30000);
    device->vat_codes = read_joined(section, "vat_codes");
    if (takes(device->driver, "user"))
        section_credentials(section, &device->user, &device->password);
    else
        device->password = section_password(section);
}

const char *config_read_device(const struct section *section, struct device_settings *device)
{
    const struct setting *name = section_get(section, "driver"), *url = section_get(section, "url");
    const struct driver *driver = name == NULL ? NULL : driver_find(name->text);
    struct buffer plain = {0};
    struct error why;

    if (name == NULL)
        section_fail(section, "add driver = \"atol\" or \"shtrih\"");
    else if (driver == NULL)
        setting_fail(name, "there is no such driver; use \"atol\" or \"shtrih\"");
    else if (url == NULL)
        section_fail(section, "add url = \"%s://HOST:PORT\"", driver->scheme);
    if (driver == NULL || url == NULL)
        return NULL;

    *device = (struct device_settings){section->name, driver, url->text};
    check_keys(section, driver);
    read_settings(section, device);
    if (!driver->check_url(url->text, &plain, &why))
        setting_fail(url, "%s", why.text);
    else if (driver->check_settings != NULL && !driver->check_settings(device, &why))
        section_fail(section, "%s", why.text);
    while (plain.size > 0 && plain.data[plain.size - 1] == '/')
        plain.size--;

    const char *endpoint =
        arena_format(section->file->arena, "%s %s", driver->name, buffer_text(&plain));
    buffer_clear(&plain);
    return endpoint;
}
