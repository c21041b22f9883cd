#include "view/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "view/access.h"
#include "view/http_library.h"
#include "view/page_files.h"

enum {
	CONNECTIONS_MAX = 64,
	IDLE_CONNECTION_S = 30,
	// For a request's address and headers together, and more than that is refused.
	CONNECTION_MEMORY = 128 * 1024,
	PAIRS_MAX = 32,
};

struct http_server {
	struct viewer *viewer;
	struct MHD_Daemon *daemon;
	struct sockaddr_in address;
	struct secret token, ticket;
	// Browsers share cookies among a host's ports, so it has the port in it.
	char *cookie_name;
	uid_t invited;
	atomic_bool ticket_is_valid;
};

struct request {
	struct http_server *server;
	struct MHD_Connection *connection;
	struct query_pair pairs[PAIRS_MAX];
	size_t pair_count;
	const char *flaw; // of its parameters, or NULL
};

static const char *const standing_headers[][2] = {
	{ "Cache-Control", "no-store" },
	{ "Content-Security-Policy", "default-src 'self'; object-src 'none'; base-uri 'none'; "
				     "form-action 'none'; frame-ancestors 'none'" },
	{ "Cross-Origin-Opener-Policy", "same-origin" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
};

struct response {
	unsigned status;
	const char *type;
	const void *bytes;
	size_t size;
	const char *header, *value; // one more, or NULL
};

static enum MHD_Result respond(const struct request *request, struct response response)
{
	struct MHD_Response *made = mhd.create_response_from_buffer(
		response.size, (void *)response.bytes, MHD_RESPMEM_MUST_COPY);

	if (!made)
		return MHD_NO;

	bool is_whole = mhd.add_response_header(made, "Content-Type", response.type) == MHD_YES;

	for (size_t i = 0; i < ARRAY_LENGTH(standing_headers); i++)
		is_whole &= mhd.add_response_header(made, standing_headers[i][0],
						    standing_headers[i][1]) == MHD_YES;
	if (response.header)
		is_whole &=
			mhd.add_response_header(made, response.header, response.value) == MHD_YES;

	enum MHD_Result result =
		is_whole ? mhd.queue_response(request->connection, response.status, made) : MHD_NO;

	mhd.destroy_response(made);
	return result;
}

static enum MHD_Result respond_json(const struct request *request, unsigned status,
				    const struct json *json)
{
	return respond(request,
		       (struct response){ status, "application/json", json->text.bytes,
					  json->text.size,
					  status == MHD_HTTP_METHOD_NOT_ALLOWED ? "Allow" : NULL,
					  "GET, HEAD" });
}

static enum MHD_Result refuse(const struct request *request, unsigned status, const char *reason)
{
	CLEANUP(json_deinit) struct json json = { 0 };

	json_error(&json, error_new("%s", reason));
	return respond_json(request, status, &json);
}

static const char *find_value(const struct request *request, enum MHD_ValueKind kind,
			      const char *name)
{
	return mhd.lookup_connection_value(request->connection, kind, name);
}

static enum MHD_Result keep_pair(void *context, enum MHD_ValueKind kind, const char *name,
				 size_t name_size, const char *value, size_t value_size)
{
	struct request *request = context;

	if (request->pair_count == PAIRS_MAX)
		request->flaw = "there are too many parameters";
	else if (strlen(name) != name_size || (value && strlen(value) != value_size))
		request->flaw = "a parameter holds a NUL";
	else
		request->pairs[request->pair_count++] = (struct query_pair){ name, value ?: "" };
	return request->flaw ? MHD_NO : MHD_YES;
}

static bool comes_from(const struct request *request, uid_t user)
{
	const union MHD_ConnectionInfo *info =
		mhd.get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
	AUTO_FCLOSE FILE *table = fopen("/proc/net/tcp", "re");
	uid_t owner;

	return info && table &&
	       connection_find_owner(table, (const struct sockaddr_in *)info->client_addr,
				     &request->server->address, &owner) &&
	       (owner == user || owner == 0);
}

static bool redeem_ticket(const struct request *request)
{
	struct http_server *server = request->server;

	return secret_matches(&server->ticket,
			      find_value(request, MHD_GET_ARGUMENT_KIND, "ticket")) &&
	       server->ticket_is_valid && comes_from(request, server->invited) &&
	       atomic_exchange(&server->ticket_is_valid, false);
}

// A browser carries the address's fragment over.
static enum MHD_Result lead_to_page(const struct request *request)
{
	AUTO_FREE char *location = xasprintf("/?token=%s", request->server->token.text);

	return respond(request, (struct response){ MHD_HTTP_SEE_OTHER, "text/plain", "", 0,
						   "Location", location });
}

static enum MHD_Result send_file(const struct request *request, const struct embedded_file *file,
				 bool sets_cookie)
{
	const struct http_server *server = request->server;
	AUTO_FREE char *cookie = xasprintf("%s=%s; Path=/; HttpOnly; SameSite=Strict",
					   server->cookie_name, server->token.text);

	return respond(request,
		       (struct response){ MHD_HTTP_OK, page_file_type(file), file->bytes,
					  file->size, sets_cookie ? "Set-Cookie" : NULL, cookie });
}

static enum MHD_Result send_answer(struct request *request, const char *path)
{
	CLEANUP(json_deinit) struct json json = { 0 };

	mhd.get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, keep_pair, request);
	if (request->flaw)
		return refuse(request, MHD_HTTP_BAD_REQUEST, request->flaw);

	enum answer_status status = viewer_answer(request->server->viewer, path, request->pairs,
						  request->pair_count, &json);

	return respond_json(request, status, &json);
}

// The library calls it after the headers, and again at the request's end. An answer to the first
// call closes the connection, so only refusals come then.
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
				      const char *path, const char *method, const char *version,
				      const char *body, size_t *body_size, void **state)
{
	struct http_server *server = context;
	struct request request = { server, connection };
	bool has_token = secret_matches(&server->token,
					find_value(&request, MHD_GET_ARGUMENT_KIND, "token"));

	if (*body_size)
		return MHD_NO;
	if (!host_is_loopback(find_value(&request, MHD_HEADER_KIND, "Host")))
		return refuse(&request, MHD_HTTP_FORBIDDEN,
			      "the Host header must name 127.0.0.1, localhost or [::1]");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(&request, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "only GET and HEAD are served");
	if (redeem_ticket(&request))
		return lead_to_page(&request);
	if (!has_token && !secret_matches(&server->token, find_value(&request, MHD_COOKIE_KIND,
								     server->cookie_name)))
		return refuse(&request, MHD_HTTP_FORBIDDEN,
			      "the token is missing or wrong; open the address that weft view "
			      "printed");
	if (!*state) {
		*state = server;
		return MHD_YES;
	}

	const struct embedded_file *file = page_file_find(path);

	return file ? send_file(&request, file, has_token) : send_answer(&request, path);
}

static struct error *listen_at(struct sockaddr_in *address, int *fd)
{
	socklen_t size = sizeof(*address);

	*fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*fd >= 0 && !setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(*fd, (struct sockaddr *)address, size) && !listen(*fd, SOMAXCONN) &&
	    !getsockname(*fd, (struct sockaddr *)address, &size))
		return NULL;

	struct error *error =
		error_errno("cannot listen at 127.0.0.1:%d", ntohs(address->sin_port));

	return address->sin_port
		       ? error_remedy(error, "give another --port, or none for a free one")
		       : error;
}

struct error *http_server_create(struct viewer *viewer, uint16_t port, struct http_server **server)
{
	AUTO_DESTROY(http_server) struct http_server *created = NEW(struct http_server);
	AUTO_CLOSE int fd = -1;

	created->viewer = viewer;
	created->address = (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	TRY(http_library_load());
	TRY(secret_init(&created->token));
	TRY(secret_init(&created->ticket));
	TRY(listen_at(&created->address, &fd));
	created->cookie_name = xasprintf("weft_token_%d", http_server_port(created));
	created->daemon = mhd.start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, handle_request, created, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_CONNECTION_S,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_END);
	if (!created->daemon)
		return error_errno("cannot start the viewer's HTTP server");
	take_fd(&fd);
	*server = TAKE(created);
	return NULL;
}

void http_server_destroy(struct http_server *server)
{
	if (server->daemon)
		mhd.stop_daemon(server->daemon);
	free(server->cookie_name);
	free(server);
}

uint16_t http_server_port(const struct http_server *server)
{
	return ntohs(server->address.sin_port);
}

char *http_server_address(const struct http_server *server)
{
	return xasprintf("http://127.0.0.1:%d/?token=%s", http_server_port(server),
			 server->token.text);
}

char *http_server_invite(struct http_server *server, uid_t user)
{
	server->invited = user;
	server->ticket_is_valid = true;
	return xasprintf("http://127.0.0.1:%d/?ticket=%s", http_server_port(server),
			 server->ticket.text);
}
