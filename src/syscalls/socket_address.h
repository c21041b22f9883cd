// Shows a struct sockaddr of any family and any length.
#pragma once

#include "trace/syscall.h"

void put_socket_address(struct buffer *out, const struct capture *address);
