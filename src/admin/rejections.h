/* The command that a command_rejected review is about: reading it, and correcting it. */
#pragma once

#include "api/router.h"

void admin_command(const struct call *call);
void admin_correct(const struct call *call);
