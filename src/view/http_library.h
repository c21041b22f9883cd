// libmicrohttpd is loaded only for `weft view`. Linking it would load TLS at every start, also
// into a recorder that runs as root.
#pragma once

#include <microhttpd.h>

#include "base/error.h"

#define HTTP_FUNCTIONS(each)                                                                       \
	each(add_response_header) each(create_response_from_buffer) each(destroy_response)         \
		each(get_connection_info) each(get_connection_values_n)                            \
			each(lookup_connection_value) each(queue_response) each(start_daemon)      \
				each(stop_daemon)

#define HTTP_FUNCTION_POINTER(name) __typeof__(MHD_##name) *(name);

extern struct http_library {
	HTTP_FUNCTIONS(HTTP_FUNCTION_POINTER)
} mhd;

// Fills in `mhd`.
struct error *http_library_load(void);
