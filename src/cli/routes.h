/* Every route that the server answers. */
#pragma once

#include "api/router.h"

extern const struct route routes[];
