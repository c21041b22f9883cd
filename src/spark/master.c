#include "spark/master.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/time.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"

enum {
	CONNECT_TIMEOUT_S = 5
};

static struct error *describe_route(int connection, struct master_route *route)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} own = { 0 };
	socklen_t size = sizeof(own);

	if (getsockname(connection, &own.any, &size))
		return error_errno("cannot tell this host's address");
	if (own.any.sa_family == AF_INET) {
		inet_ntop(AF_INET, &own.v4.sin_addr, route->own_address, INET6_ADDRSTRLEN);
		route->is_loopback = ntohl(own.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	} else {
		inet_ntop(AF_INET6, &own.v6.sin6_addr, route->own_address, INET6_ADDRSTRLEN);
		route->is_loopback = IN6_IS_ADDR_LOOPBACK(&own.v6.sin6_addr);
	}
	return NULL;
}

static struct error *try_address(const struct addrinfo *address, struct master_route *route)
{
	const struct timeval timeout = { CONNECT_TIMEOUT_S };
	AUTO_CLOSE int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connection < 0 ||
	    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(connection, address->ai_addr, address->ai_addrlen))
		return error_new("%s", strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
	return describe_route(connection, route);
}

static struct error *try_host(const char *host, const char *port, struct master_route *route)
{
	const struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *addresses;
	struct error *error = NULL;
	int failure = getaddrinfo(host, port, &wanted, &addresses);

	if (failure)
		return error_new("%s", gai_strerror(failure));
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		error_free(error);
		error = try_address(address, route);
		if (!error)
			break;
	}
	freeaddrinfo(addresses);
	return error;
}

// Cuts HOST:PORT or [ADDRESS]:PORT apart. False if it is neither.
static bool split_place(char *place, const char **host, const char **port)
{
	char *colon = strrchr(place, ':');
	uint64_t number;

	if (!colon || colon == place)
		return false;
	*colon = '\0';
	*port = colon + 1;
	*host = place;
	if (*place == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		*host = place + 1;
	}

	struct error *error = parse_count(*port, UINT16_MAX, &number);
	bool is_port = !error && number;

	error_free(error);
	return is_port;
}

bool master_is_url(const char *url)
{
	if (strncmp(url, MASTER_SCHEME, strlen(MASTER_SCHEME)) != 0)
		return false;

	AUTO_FREE char *places = xstrdup(url + strlen(MASTER_SCHEME));
	const char *host, *port;

	for (char *rest = places, *place; (place = strsep(&rest, ","));)
		if (!split_place(place, &host, &port))
			return false;
	return true;
}

struct error *master_reach(const char *url, struct master_route *route)
{
	AUTO_FREE char *places = xstrdup(url + strlen(MASTER_SCHEME));
	struct error *error = NULL;

	for (char *rest = places, *place; (place = strsep(&rest, ","));) {
		const char *host, *port;

		if (!split_place(place, &host, &port))
			continue;
		error_free(error);
		error = try_host(host, port, route);
		if (!error)
			return NULL;
	}
	return error_remedy(error_context(error, "no Spark master answers at %s", url),
			    "start one with: spark-class org.apache.spark.deploy.master.Master");
}
