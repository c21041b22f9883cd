// Makes sure that a master is there before Spark starts, which would take minutes to give up.
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>

#include "base/error.h"

#define MASTER_SCHEME "spark://"

// How this host reaches the master.
struct master_route {
	char own_address[INET6_ADDRSTRLEN];
	bool is_loopback;
};

// Whether it is spark://HOST:PORT, with more HOST:PORT after commas for masters that stand by.
bool master_is_url(const char *url);

// `url` is such a one.
struct error *master_reach(const char *url, struct master_route *route);
