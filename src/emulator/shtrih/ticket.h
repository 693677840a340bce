/*
 * The commands that begin, fill, sign and cancel a document. None has any idempotency: an item
 * that is sent twice is sold twice, and a close signs whatever is open.
 */
#pragma once

#include "emulator/shtrih/machine.h"

machine_command ticket_begin_opening, ticket_open_shift, ticket_begin_closing, ticket_close_shift;
machine_command ticket_open, ticket_add_item, ticket_add_item_tag, ticket_subtotal, ticket_close;
machine_command ticket_open_correction, ticket_close_correction;
machine_command ticket_add_tag, ticket_load_block, ticket_add_loaded_tag;
machine_command ticket_check_mark, ticket_settle_mark, ticket_bind_mark;
machine_command ticket_cancel, ticket_cancel_in_drive;
