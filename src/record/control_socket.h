// The channel's sockets. They have abstract names, which leave no file and go with their process.
// A name ends in a random number, so nobody can take it first. Anybody can make up such a name,
// though, so it is only a hint: each end asks the kernel who the other is.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/vector.h"

#define TARGET_ALL UINT32_MAX

// Its ids are those of the recorder's pid namespace.
struct control_address {
	uint32_t recorder;
	uint32_t target; // the process of -p, TARGET_ALL for -a, or 0 if it traces only descendants
	uint64_t random;
};

typedef VECTOR(struct control_address) address_list;

// A socket that never blocks and that no program inherits, or -1 with errno set.
int control_socket(void);

// These two return false with errno set.
bool control_listen(int fd, const struct control_address *address);
bool control_connect(int fd, const struct control_address *address);

// Appends the listeners in the text of /proc/PID/net/unix.
void control_list_addresses(const char *table, address_list *addresses);

// The pid is 0 if the peer is outside this pid namespace. The uid is -1 if it cannot be told.
struct ucred control_peer(int fd);

// `passed` is a descriptor that goes with the message, or -1.
bool control_send(int fd, const struct buffer *message, int passed);

// False if none has come, or the other end has closed. The caller closes `*passed`, which may be
// -1.
bool control_receive(int fd, struct buffer *message, int *passed);
