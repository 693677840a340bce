/* The commands that only tell: of the register, of its drive, and of the archive. */
#pragma once

#include "emulator/shtrih/machine.h"

machine_command inquiry_model, inquiry_short_status, inquiry_long_status;
machine_command inquiry_drive, inquiry_expiry, inquiry_registration, inquiry_backlog, inquiry_shift;
machine_command inquiry_record, inquiry_begin_reading, inquiry_read_on;
