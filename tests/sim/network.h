/*
 * net/http_client.h and net/http_server.h on a virtual network that carries whole messages.
 *
 * A call may be refused. A request or a reply may be dropped, with or without a reset, or take
 * many timeouts; so messages overtake each other, and outlive those who sent them. As over TCP,
 * none is doubled or altered. Servers are told apart by their ports.
 */
#pragma once

#include "net/http_client.h"
#include "net/http_server.h"

/* Gives a POST to a handler that answers at once, with no network between. Returns the status. */
int network_hand_over(void (*handle)(void *context, struct http_request *request), void *context,
                      const char *target, const char *body);

/* The node that the client's latest call went to. */
int network_callee(const struct http_client *client);

/* Sends on its way the receipt that has been held up for the slot, if there is one. */
void network_release_stranded(int slot, int64_t delay_ms);

/* How long it is until the last request now on its way reaches kvit, or a register. */
int64_t network_busy_ms(bool to_kvit);
