#include "drivers/driver.h"

#include "drivers/atol/atol.h"
#include "drivers/shtrih/shtrih.h"

static const struct driver *const drivers[] = {&atol_driver, &shtrih_driver};

const struct driver *driver_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (text_equal(drivers[i]->name, name))
            return drivers[i];
    return NULL;
}
