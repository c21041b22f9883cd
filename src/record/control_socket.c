#include "record/control_socket.h"

#include <inttypes.h>
#include <stddef.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "process/proc.h"
#include "record/control_protocol.h"

#define NAME_PREFIX "weft-ctl/"
// The columns of a listener from its flags to its state.
#define LISTENING " 00010000 0005 01 "

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int control_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static socklen_t spell(const struct control_address *address, struct sockaddr_un *name)
{
	*name = (struct sockaddr_un){ AF_UNIX };
	int length = snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1,
			      NAME_PREFIX "%" PRIu32 "/%" PRIu32 "/%" PRIu64, address->recorder,
			      address->target, address->random);

	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool control_listen(int fd, const struct control_address *address)
{
	struct sockaddr_un name;
	socklen_t size = spell(address, &name);

	return !bind(fd, (const struct sockaddr *)&name, size) && !listen(fd, SOMAXCONN);
}

bool control_connect(int fd, const struct control_address *address)
{
	struct sockaddr_un name;
	socklen_t size = spell(address, &name);

	return !connect(fd, (const struct sockaddr *)&name, size);
}

static bool read_field(const char **text, char end, uint64_t most, uint64_t *number)
{
	char *after;

	if (**text < '0' || **text > '9')
		return false;
	*number = strtoull(*text, &after, 10);
	*text = after + (*after == end);
	return *after == end && *number <= most;
}

static void list_line(const char *line, size_t size, address_list *addresses)
{
	static const char start[] = " @" NAME_PREFIX;
	const char *next = memmem(line, size, start, strlen(start));
	uint64_t recorder, target, random;

	if (!next || !memmem(line, (size_t)(next - line), LISTENING, strlen(LISTENING)))
		return;
	next += strlen(start);
	if (read_field(&next, '/', UINT32_MAX, &recorder) &&
	    read_field(&next, '/', UINT32_MAX, &target) &&
	    read_field(&next, '\n', UINT64_MAX, &random))
		VECTOR_PUSH(addresses, (struct control_address){ (uint32_t)recorder,
								 (uint32_t)target, random });
}

void control_list_addresses(const char *table, address_list *addresses)
{
	for (const char *end; (end = strchr(table, '\n')); table = end + 1)
		list_line(table, (size_t)(end - table), addresses);
}

// Every user whom a user namespace does not map shows as one and the same.
static bool is_ambiguous(uid_t uid)
{
	CLEANUP(buffer_deinit) struct buffer map = { 0 };
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/overflowuid", "re");
	char overflow[16];

	if (!file || !fgets(overflow, sizeof(overflow), file))
		strcpy(overflow, "65534");
	return uid == strtoul(overflow, NULL, 10) && proc_read(getpid(), "uid_map", &map) &&
	       !strstr((const char *)map.bytes, " 4294967295\n");
}

struct ucred control_peer(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return (struct ucred){ 0, (uid_t)-1, (gid_t)-1 };
	if (is_ambiguous(peer.uid))
		peer.uid = (uid_t)-1;
	return peer;
}

bool control_send(int fd, const struct buffer *message, int passed)
{
	union descriptor_room room = { .bytes = { 0 } };
	struct msghdr parts = { .msg_iov = &(struct iovec){ message->bytes, message->size },
				.msg_iovlen = 1 };

	if (passed >= 0) {
		room.header.cmsg_len = CMSG_LEN(sizeof(passed));
		room.header.cmsg_level = SOL_SOCKET;
		room.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&room.header), &passed, sizeof(passed));
		parts.msg_control = &room;
		parts.msg_controllen = sizeof(room);
	}
	return sendmsg(fd, &parts, MSG_NOSIGNAL) >= 0;
}

bool control_receive(int fd, struct buffer *message, int *passed)
{
	union descriptor_room room;

	message->size = 0;
	struct msghdr parts = {
		.msg_iov = &(struct iovec){ buffer_reserve(message, CONTROL_MESSAGE_LIMIT),
					    CONTROL_MESSAGE_LIMIT },
		.msg_iovlen = 1,
		.msg_control = &room,
		// Without its padding, which would hold a second descriptor.
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t size = recvmsg(fd, &parts, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = size < 0 ? NULL : CMSG_FIRSTHDR(&parts);

	*passed = -1;
	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(passed, CMSG_DATA(header), sizeof(*passed));
	message->size = size > 0 ? (size_t)size : 0;
	return size > 0;
}
