/* A device's section of the configuration. Each driver has a few keys of its own. */
#pragma once

#include "cli/config_file.h"
#include "drivers/driver.h"

#define DEVICE_KEYS                                                                                \
    "driver", "url", "user", "password", "password_file", "ca_file", "timeout_ms", "trace_file",   \
        "link", "quiet_ms", "vat_codes"

/* Returns the device's endpoint: the driver's name and the URL without secrets. NULL on a fault. */
const char *config_read_device(const struct section *section, struct device_settings *device);
