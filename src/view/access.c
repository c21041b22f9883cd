#include "view/access.h"

#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/memory.h"

struct error *secret_init(struct secret *secret)
{
	uint8_t bytes[sizeof(secret->text) / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return error_errno("cannot make a random token");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(secret->text + 2 * i, 3, "%02x", bytes[i]);
	return NULL;
}

bool secret_matches(const struct secret *secret, const char *offered)
{
	size_t length = sizeof(secret->text) - 1;
	volatile char difference = 0;

	if (!offered || strlen(offered) != length)
		return false;
	for (size_t i = 0; i < length; i++)
		difference |= (char)(secret->text[i] ^ offered[i]);
	return !difference;
}

static bool is_port_or_nothing(const char *text)
{
	if (*text != ':')
		return !*text;

	size_t digits = strspn(++text, "0123456789");

	return digits >= 1 && digits <= 5 && !text[digits];
}

bool host_is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < ARRAY_LENGTH(names); i++)
		if (strncasecmp(host, names[i], strlen(names[i])) == 0)
			return is_port_or_nothing(host + strlen(names[i]));
	return false;
}

bool connection_find_owner(FILE *table, const struct sockaddr_in *client,
			   const struct sockaddr_in *server, uid_t *owner)
{
	// Only an established connection, in state 1, is sure to show its owner.
	AUTO_FREE char *wanted = xasprintf(": %08X:%04X %08X:%04X 01 ", client->sin_addr.s_addr,
					   ntohs(client->sin_port), server->sin_addr.s_addr,
					   ntohs(server->sin_port));
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, table) > 0) {
		const char *found = strstr(line, wanted);
		AUTO_FREE char *digits = NULL;

		// The queues, the timer and the retransmissions come first.
		if (found && sscanf(found + strlen(wanted), "%*s %*s %*s %m[0-9]", &digits) == 1) {
			*owner = (uid_t)strtoul(digits, NULL, 10);
			return true;
		}
	}
	return false;
}
