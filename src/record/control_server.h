// The recorder's end of the channel. A thread of its own deals with the sockets, as even closing
// one can block on what a stranger has sent, and hands the recording only sound requests of its
// own user and of root, one at a time.
#pragma once

#include "base/cleanup.h"
#include "record/control_protocol.h"

struct control_server;

// `target` is as in a control_address.
struct error *control_server_create(uint32_t target, struct control_server **server);
void control_server_destroy(struct control_server *server);
DEFINE_AUTO_DESTROY(control_server)

// The request that awaits its reply, or NULL. This makes no system call.
const struct control_request *control_server_request(const struct control_server *server);

// Takes over the bytes of `reply`.
void control_server_reply(struct control_server *server, struct buffer *reply);
