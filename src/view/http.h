// Serves the page and the viewer's routes on the loopback address, a thread for each connection.
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "view/viewer.h"

struct http_server;

// Port 0 stands for any free one. The viewer must outlast the server.
struct error *http_server_create(struct viewer *viewer, uint16_t port, struct http_server **server);
void http_server_destroy(struct http_server *server);
DEFINE_AUTO_DESTROY(http_server)

uint16_t http_server_port(const struct http_server *server);

// The page's address, with the token. The caller frees it.
char *http_server_address(const struct http_server *server);

// An address that other users may see, as in a browser's command line. It leads to the page once,
// and only for a connection that `user` has made.
char *http_server_invite(struct http_server *server, uid_t user);
