#include "syscalls/socket_address.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <sys/un.h>

#include "syscalls/put.h"
#include "syscalls/scalar.h"
#include "syscalls/table.h"

union socket_address {
	sa_family_t family;
	struct sockaddr_in inet;
	struct sockaddr_in6 inet6;
	struct sockaddr_nl netlink;
};

static void put_inet(struct buffer *out, const struct sockaddr_in *inet)
{
	uint32_t host = ntohl(inet->sin_addr.s_addr);

	put_word(out, ", addr: ");
	for (int shift = 24; shift >= 0; shift -= 8) {
		put_unsigned(out, host >> shift & 0xff);
		if (shift)
			put_char(out, '.');
	}
	put_word(out, ", port: ");
	put_unsigned(out, ntohs(inet->sin_port));
}

static void put_inet6(struct buffer *out, const struct sockaddr_in6 *inet6)
{
	char host[INET6_ADDRSTRLEN] = "";

	inet_ntop(AF_INET6, &inet6->sin6_addr, host, sizeof(host));
	put_word(out, ", addr: ");
	put_word(out, host);
	put_word(out, ", port: ");
	put_unsigned(out, ntohs(inet6->sin6_port));
	if (inet6->sin6_scope_id) {
		put_word(out, ", scope_id: ");
		put_unsigned(out, inet6->sin6_scope_id);
	}
}

static void put_netlink(struct buffer *out, const struct sockaddr_nl *netlink)
{
	put_word(out, ", pid: ");
	put_unsigned(out, netlink->nl_pid);
	put_word(out, ", groups: ");
	put_hex(out, netlink->nl_groups);
}

// A name that starts with a NUL is abstract, and every byte of it counts.
static void put_unix(struct buffer *out, const uint8_t *path, size_t size)
{
	put_word(out, ", path: ");
	if (path[0]) {
		put_quoted(out, path, strnlen((const char *)path, size), false);
	} else {
		put_char(out, '@');
		put_quoted(out, path + 1, size - 1, false);
	}
}

void put_socket_address(struct buffer *out, const struct capture *address)
{
	union socket_address known = { .inet6 = { 0 } };
	size_t size = address->size;

	if (size < sizeof(known.family)) {
		put_word(out, "{}");
		return;
	}
	const uint8_t *rest = address->bytes + sizeof(known.family);
	size_t rest_size = size - sizeof(known.family);

	memcpy(&known, address->bytes, size < sizeof(known) ? size : sizeof(known));
	put_word(out, "{family: ");
	put_scalar(out, address_family_type, ABI_X86_64, known.family);
	if (known.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero)) {
		put_inet(out, &known.inet);
	} else if (known.family == AF_INET6 &&
		   size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		put_inet6(out, &known.inet6);
	} else if (known.family == AF_NETLINK && size >= sizeof(known.netlink)) {
		put_netlink(out, &known.netlink);
	} else if (known.family == AF_UNIX && rest_size) {
		put_unix(out, rest, rest_size);
	} else if (rest_size) {
		put_word(out, ", data: ");
		put_quoted(out, rest, rest_size, false);
	}
	put_word(out, address->state == CAPTURE_TRUNCATED ? ", ...}" : "}");
}
