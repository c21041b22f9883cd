// Who may ask: whoever has the token, at a name that no other site can have.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct secret {
	char text[33]; // 128 bits in hex
};

struct error *secret_init(struct secret *secret);

// It takes the same time wherever they differ. `offered` may be NULL.
bool secret_matches(const struct secret *secret, const char *offered);

// For a Host header, which may be NULL. Any port passes, since ssh may forward from another.
bool host_is_loopback(const char *host);

// Who made the connection from `client` to `server`, by a table such as /proc/net/tcp.
bool connection_find_owner(FILE *table, const struct sockaddr_in *client,
			   const struct sockaddr_in *server, uid_t *owner);
