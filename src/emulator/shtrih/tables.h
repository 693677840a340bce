/* The register's tables of settings: only the fields that matter to a fiscal server. */
#pragma once

#include "emulator/shtrih/machine.h"

machine_command tables_read, tables_write, tables_describe_table, tables_describe_field;
